import AVFoundation
import Scralign

struct CameraError: LocalizedError {
  let errorDescription: String?
}

/// The front camera. All that changes is confined to `queue`, on which the frames arrive.
final class Camera: NSObject, AVCaptureVideoDataOutputSampleBufferDelegate, @unchecked Sendable {
  typealias Sightings = AsyncThrowingStream<Sighting, any Error>

  let preview: AVCaptureVideoPreviewLayer
  private let session: AVCaptureSession
  private let output = AVCaptureVideoDataOutput()
  private let queue = DispatchQueue(label: "camera", qos: .userInitiated)
  private var watcher: Watcher?
  private var sightings: Sightings.Continuation?
  private var orientation = Orientation.up
  /// The updates end when either is released.
  private var rotation: (AVCaptureDevice.RotationCoordinator, NSKeyValueObservation)?

  override init() {
    let session = AVCaptureSession()
    self.session = session
    preview = AVCaptureVideoPreviewLayer(session: session)
    super.init()
  }

  /// Runs the camera for as long as the stream is read. A busy screen skips to the newest sighting.
  func watch(with aligner: Aligner) async throws -> Sightings {
    guard await AVCaptureDevice.requestAccess(for: .video) else {
      throw CameraError(errorDescription: "Allow the camera in Settings.")
    }
    let (stream, continuation) = Sightings.makeStream(bufferingPolicy: .bufferingNewest(1))
    continuation.onTermination = { _ in self.queue.async { self.session.stopRunning() } }
    queue.async {
      do {
        if self.session.inputs.isEmpty { try self.configure() }
        self.watcher = try Watcher(aligner)
        self.sightings = continuation
        self.session.startRunning()
      } catch {
        continuation.finish(throwing: error)
      }
    }
    return stream
  }

  func captureOutput(
    _ output: AVCaptureOutput, didOutput sampleBuffer: CMSampleBuffer,
    from connection: AVCaptureConnection
  ) {
    guard let pixels = CMSampleBufferGetImageBuffer(sampleBuffer) else { return }
    let timestamp = CMTimeGetSeconds(CMSampleBufferGetPresentationTimeStamp(sampleBuffer))
    do {
      let frame = try Frame(pixels, orientation: orientation)
      if let sighting = try watcher?.see(frame, at: timestamp) { sightings?.yield(sighting) }
    } catch {
      sightings?.finish(throwing: error)
    }
  }

  private func configure() throws {
    guard
      let device = AVCaptureDevice.default(.builtInWideAngleCamera, for: .video, position: .front)
    else { throw CameraError(errorDescription: "This device has no front camera.") }
    output.videoSettings = [
      kCVPixelBufferPixelFormatTypeKey as String: kCVPixelFormatType_420YpCbCr8BiPlanarFullRange
    ]
    output.setSampleBufferDelegate(self, queue: queue)
    session.sessionPreset = .hd1280x720
    session.addInput(try AVCaptureDeviceInput(device: device))
    session.addOutput(output)
    // The angle changes when the preview enters a window, and whenever the screen turns.
    let coordinator = AVCaptureDevice.RotationCoordinator(device: device, previewLayer: preview)
    let observation = coordinator.observe(
      \.videoRotationAngleForHorizonLevelPreview, options: .initial
    ) { [weak self] coordinator, _ in
      guard let self else { return }
      let angle = coordinator.videoRotationAngleForHorizonLevelPreview
      queue.async { self.rotate(to: angle) }
    }
    rotation = (coordinator, observation)
  }

  /// The frames are read as the sensor gives them, and described as the preview shows them.
  private func rotate(to angle: CGFloat) {
    guard let shown = preview.connection, let delivered = output.connection(with: .video),
      shown.isVideoRotationAngleSupported(angle)
    else { return }
    shown.videoRotationAngle = angle
    orientation = Orientation(
      clockwiseDegrees: Int(angle - delivered.videoRotationAngle), mirrored: shown.isVideoMirrored)
  }
}
