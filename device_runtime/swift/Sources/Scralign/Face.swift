import CScralign

/// In pixels of the frame as passed, where (0, 0) is the centre of the top-left pixel.
public struct Point: Hashable, Codable, Sendable {
  public var x: Float
  public var y: Float

  public init(x: Float, y: Float) {
    self.x = x
    self.y = y
  }

  init(_ point: scr_point) {
    self.init(x: point.x, y: point.y)
  }
}

/// In the same coordinates as a `Point`. It may be oblong, and partly outside the frame.
public struct Box: Hashable, Codable, Sendable {
  public var left: Float
  public var top: Float
  public var right: Float
  public var bottom: Float

  public init(left: Float, top: Float, right: Float, bottom: Float) {
    self.left = left
    self.top = top
    self.right = right
    self.bottom = bottom
  }
}

/// In degrees, in the upright scene.
public struct Pose: Hashable, Codable, Sendable {
  /// Positive when the nose turns toward the right.
  public let yaw: Float
  /// Positive when it lifts.
  public let pitch: Float
  /// Positive when the head tilts clockwise.
  public let roll: Float
  /// 3x3, row by row, from the head's frame to the scene's: x right, y down and z away.
  public let matrix: [Float]
}

/// An output that the model lacks is nil, or absent from `measures`.
public struct Face: Hashable, Codable, Sendable {
  public let points: [Point]
  /// Each point's expected distance from the truth, in pixels.
  public let expectedErrors: [Float]
  /// The probability that this is a fit, and not a failure or no face at all.
  public let confidence: Float
  /// As passed to `align`; otherwise the fit's typical detector box.
  public let box: Box
  /// From a `Tracker`: the same for as long as it follows this face.
  public let id: Int?
  /// Each point's, in pixels away from the camera, with a mean of 0.
  public let depths: [Float]?
  /// The probability that each point can be seen.
  public let visibility: [Float]?
  public let pose: Pose?
  /// Nil stands for NaN, which JSON cannot hold and which is not equal to itself.
  private let storedMeasures: [String: Float?]?
  private var source = Source()

  /// Such as "left_eye_open". NaN where that part is hidden.
  public var measures: [String: Float] { (storedMeasures ?? [:]).mapValues { $0 ?? .nan } }

  /// The points of a group such as "left_eye", or the one point of a name such as "nose_tip".
  /// Nil for a name that the model lacks. A decoded face has no names.
  public subscript(name: String) -> [Point]? { scheme?.parts[name]?.map { points[$0] } }

  var scheme: Scheme? { source.scheme }

  /// It is no part of a face's value.
  private struct Source: Hashable {
    var scheme: Scheme?
    static func == (_: Self, _: Self) -> Bool { true }
    func hash(into _: inout Hasher) {}
  }

  private enum CodingKeys: String, CodingKey {
    case points, expectedErrors, confidence, box, id, depths, visibility, pose
    case storedMeasures = "measures"
  }

  /// Copies the arrays, which the worker's next call overwrites.
  init(of scheme: Scheme, filledBy fill: (inout scr_face) -> scr_status) throws {
    var face = scr_face()
    face.struct_size = MemoryLayout<scr_face>.size
    try check(fill(&face))
    let count = face.point_count
    points = UnsafeBufferPointer(start: face.points, count: Int(count)).map(Point.init)
    expectedErrors = array(face.expected_errors, count)
    confidence = face.confidence
    box = Box(
      left: face.box.left, top: face.box.top, right: face.box.right, bottom: face.box.bottom)
    id = face.id == 0 ? nil : Int(face.id)
    depths = face.depths.map { array($0, count) }
    visibility = face.visibility.map { array($0, count) }
    pose = (face.pose?.pointee).map { pose in
      let matrix = withUnsafeBytes(of: pose.matrix) { Array($0.bindMemory(to: Float.self)) }
      return Pose(yaw: pose.yaw, pitch: pose.pitch, roll: pose.roll, matrix: matrix)
    }
    storedMeasures = face.measures.map { first in
      let values = array(first, face.measure_count).map { $0.isNaN ? nil : $0 }
      return Dictionary(zip(scheme.measureNames, values)) { _, last in last }
    }
    source.scheme = scheme
  }
}
