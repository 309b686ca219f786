import CScralign

/// An upright picture of one face, with no padding between its rows.
public struct Crop: Sendable {
  public let pixels: [UInt8]
  public let width: Int
  public let height: Int
  /// The frame's own, but BGR for a YUV frame, or grey if that has only its luma plane.
  public let format: PixelFormat
}

extension Frame {
  /// The face on one of its model's templates. The bundled model has "arcface", its default, and
  /// "dlib".
  public func crop(_ face: Face, size: Int = 112, template: String? = nil) throws -> Crop {
    let templates = face.scheme?.cropTemplates ?? []
    guard let chosen = templates.first(where: { template == nil || $0.name == template }) else {
      throw ScralignError(
        .input, "the face has no such crop template; it has: \(templates.map(\.name))")
    }
    return try crop(face, width: size, height: size, anchors: chosen.anchors)
  }

  /// The face, turned, scaled and shifted so that its points lie nearest to your own anchors.
  public func crop(_ face: Face, width: Int, height: Int, anchors: [Anchor]) throws -> Crop {
    let yuv = withChroma
    let format = yuv != nil ? .bgr : format.bytesPerPixel > 2 ? format : .grey
    // The runtime refuses a side that is out of range, and needs no room for it.
    let sides = [width, height].map { 1...Int(SCR_MAX_CROP_SIDE) ~= $0 ? $0 : 1 }
    var pixels = [UInt8](repeating: 0, count: sides.reduce(format.bytesPerPixel, *))
    let points = face.points.map { scr_point(x: $0.x, y: $0.y) }
    let members = anchors.flatMap(\.points).map { Int32(clamping: $0) }
    try members.withUnsafeBufferPointer { members in
      var next = members.baseAddress
      let anchors = anchors.map { anchor in
        defer { next = next?.advanced(by: anchor.points.count) }
        let at = scr_point(x: anchor.at.x, y: anchor.at.y)
        return scr_anchor(points: next, point_count: Int32(anchor.points.count), at: at)
      }
      try anchors.withUnsafeBufferPointer { anchors in
        var options = scr_crop_options(
          struct_size: MemoryLayout<scr_crop_options>.size, anchors: anchors.baseAddress,
          anchor_count: Int32(clamping: anchors.count), width: Int32(clamping: width),
          height: Int32(clamping: height))
        let (count, size) = (Int32(points.count), pixels.count)
        try (yuv ?? self).withImage {
          try check(
            yuv == nil
              ? scr_crop($0, points, count, &options, &pixels, size)
              : scr_crop_yuv($0, isFullRange ? 1 : 0, points, count, &options, &pixels, size))
        }
      }
    }
    return Crop(pixels: pixels, width: width, height: height, format: format)
  }
}
