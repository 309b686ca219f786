import CScralign

/// Where in a crop the mean of some points belongs, as shares of the crop's width and height.
public struct Anchor: Hashable, Codable, Sendable {
  public var points: [Int]
  public var at: Point

  public init(points: [Int], at: Point) {
    self.points = points
    self.at = at
  }
}

/// What a model's points mean. It is a class so that faces can share it for nothing.
final class Scheme: Sendable {
  let parts: [String: [Int]]
  let measureNames: [String]
  /// The default comes first.
  let cropTemplates: [(name: String, anchors: [Anchor])]

  init(of model: OpaquePointer) {
    var scheme = scr_scheme()
    scheme.struct_size = MemoryLayout<scr_scheme>.size
    scr_model_scheme(model, &scheme)
    let named =
      array(scheme.points, scheme.point_count) + array(scheme.groups, scheme.group_count)
    parts = Dictionary(
      named.map { (String(cString: $0.name), array($0.points, $0.point_count).map(Int.init)) }
    ) { _, group in group }
    measureNames = array(scheme.measures, scheme.measure_count).map { String(cString: $0.name) }
    cropTemplates = array(scheme.crop_templates, scheme.crop_template_count).map { template in
      let anchors = array(template.anchors, template.anchor_count).map {
        Anchor(points: array($0.points, $0.point_count).map(Int.init), at: Point($0.at))
      }
      return (String(cString: template.name), anchors)
    }
  }
}

func array<Element>(_ first: UnsafePointer<Element>?, _ count: Int32) -> [Element] {
  Array(UnsafeBufferPointer(start: first, count: Int(count)))
}
