import CScralign
import Foundation

/// A model, ready to find and align faces. Threads may share one, and run in parallel.
public final class Aligner: Sendable {
  private let current: Locked<Model>

  /// Loads a `.scrm` file, and checks its structure and its known answer.
  public convenience init(contentsOf file: URL) throws {
    self.init(try Model(contentsOf: file))
  }

  /// Loads the contents of a `.scrm` file.
  public convenience init(data: Data) throws {
    self.init(try Model(data: data))
  }

  package init(_ model: Model) {
    current = Locked(model)
  }

  /// Calls under way end on the model that they began with.
  package var model: Model {
    get { current.withLock { $0 } }
    set {
      // The old model is freed outside the lock, for which frames wait.
      var other = newValue
      current.withLock { swap(&$0, &other) }
    }
  }

  public var pointCount: Int { Int(read(scr_model_point_count)) }

  /// Whether `find` and `Tracker` work with this model.
  public var hasDetector: Bool { read(scr_model_has_detector) != 0 }

  /// JSON with the model's `scheme`, `licence`, `provenance` and `report`.
  public var metadata: Data { read { Data(String(cString: scr_model_metadata($0)).utf8) } }

  /// Fits the landmarks of the face in `box`.
  ///
  /// `roll` is the face's clockwise turn in the upright scene, in degrees, to within 45.
  public func align(_ frame: Frame, box: Box, roll: Float = 0) throws -> Face {
    var options = scr_align_options()
    options.struct_size = MemoryLayout<scr_align_options>.size
    options.roll_degrees = roll
    let box = scr_box(left: box.left, top: box.top, right: box.right, bottom: box.bottom)
    let model = model
    return try model.withWorker { worker in
      try frame.withImage { image in
        try Face(of: model.scheme) { scr_align(worker, image, box, &options, &$0) }
      }
    }
  }

  /// Detects and aligns every face, largest first.
  ///
  /// `minSize` is the smallest face's side in pixels: by default 24 up to 640x480, and growing with
  /// the frame's side to 64. Doubling it makes the search four times as quick.
  public func find(in frame: Frame, minSize: Float? = nil) throws -> [Face] {
    var options = scr_find_options()
    options.struct_size = MemoryLayout<scr_find_options>.size
    options.min_size = minSize ?? 0
    return try model.faces(in: frame) { scr_find($0, $1, &options, &$2) }
  }

  /// Returns and clears the runtime's time for each `align`, `find` and tracker update.
  /// What is taken here is not sent as telemetry.
  public func takeTimings() -> Timings {
    Timings(model.takeReport().frame)
  }

  private func read<Value>(_ property: (OpaquePointer?) -> Value) -> Value {
    withExtendedLifetime(model) { property($0.handle) }
  }
}
