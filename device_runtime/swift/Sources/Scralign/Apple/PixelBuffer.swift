import Foundation

extension PixelFormat {
  /// From Core Video's four-character code. Video range needs no conversion, since the features
  /// are normalised gradients.
  init(coreVideo code: UInt32) throws {
    let name = withUnsafeBytes(of: code.bigEndian) { String(decoding: $0, as: UTF8.self) }
    switch name {
    case "420f", "420v": self = .nv12
    case "BGRA": self = .bgra
    case "L008": self = .grey
    default:
      throw ScralignError(
        .input, "the pixel format \(name.debugDescription) is not 420f, 420v, BGRA or L008")
    }
  }
}

#if canImport(CoreVideo)
  import CoreVideo

  extension Frame {
    /// Reads the buffer in place. It stays locked for reading, and out of the camera's small pool,
    /// for as long as the frame lives.
    public init(_ buffer: CVPixelBuffer, orientation: Orientation = .up) throws {
      let code = CVPixelBufferGetPixelFormatType(buffer)
      let format = try PixelFormat(coreVideo: code)
      let (pixels, bytesPerRow) = try plane(0, of: buffer)
      self.init(
        pixels, width: CVPixelBufferGetWidth(buffer), height: CVPixelBufferGetHeight(buffer),
        bytesPerRow: bytesPerRow, format: format, orientation: orientation)
      if format == .nv12, CVPixelBufferGetBytesPerRowOfPlane(buffer, 1) == bytesPerRow {
        chroma = try plane(1, of: buffer).bytes
        isFullRange = code == kCVPixelFormatType_420YpCbCr8BiPlanarFullRange
      }
    }
  }

  /// The bytes hold a lock on the buffer for as long as they live.
  private func plane(_ index: Int, of buffer: CVPixelBuffer) throws -> (bytes: Data, perRow: Int) {
    let status = CVPixelBufferLockBaseAddress(buffer, .readOnly)
    guard status == kCVReturnSuccess else {
      throw ScralignError(.input, "the pixel buffer cannot be locked: Core Video error \(status)")
    }
    // A planar buffer's own address and row bytes describe no plane.
    let (address, bytesPerRow, height) =
      CVPixelBufferIsPlanar(buffer)
      ? (
        CVPixelBufferGetBaseAddressOfPlane(buffer, index),
        CVPixelBufferGetBytesPerRowOfPlane(buffer, index),
        CVPixelBufferGetHeightOfPlane(buffer, index)
      )
      : (
        CVPixelBufferGetBaseAddress(buffer), CVPixelBufferGetBytesPerRow(buffer),
        CVPixelBufferGetHeight(buffer)
      )
    guard let address else {
      CVPixelBufferUnlockBaseAddress(buffer, .readOnly)
      throw ScralignError(.input, "the pixel buffer's memory cannot be read")
    }
    let bytes = Data(
      bytesNoCopy: address, count: height * bytesPerRow,
      deallocator: .custom { _, _ in CVPixelBufferUnlockBaseAddress(buffer, .readOnly) })
    return (bytes, bytesPerRow)
  }
#endif
