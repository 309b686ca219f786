import CScralign
import Foundation

/// The raw values are those of `scr_format`.
public enum PixelFormat: Int32, CaseIterable, Sendable {
  case grey, bgr, rgb, bgra, rgba, yuyv
  /// The frame describes the luma plane. Only a crop reads the chroma.
  case nv12, nv21, i420

  var bytesPerPixel: Int {
    switch self {
    case .grey, .nv12, .nv21, .i420: 1
    case .yuyv: 2
    case .bgr, .rgb: 3
    case .bgra, .rgba: 4
    }
  }
}

/// An image's pixels, which are read in place, and which way up its scene is.
public struct Frame: Sendable {
  public let width: Int
  public let height: Int
  public let bytesPerRow: Int
  public let format: PixelFormat
  public var orientation: Orientation
  /// For crops in colour, if a YUV frame's chroma does not follow its luma in the same bytes. Its
  /// rows are as far apart as the luma's, or for I420 half as far.
  public var chroma: Data?
  /// For crops in colour: a YUV frame's luma runs from 0 to 255, and not from 16 to 235.
  public var isFullRange = false
  private var bytes: any ContiguousBytes & Sendable

  /// `bytes` is a `[UInt8]` or `Data`; wrap other memory in `Data(bytesNoCopy:count:deallocator:)`.
  /// By default rows have no padding. The sizes are checked when the frame is used.
  public init(
    _ bytes: some ContiguousBytes & Sendable, width: Int, height: Int, bytesPerRow: Int? = nil,
    format: PixelFormat, orientation: Orientation = .up
  ) {
    self.bytes = bytes
    self.width = width
    self.height = height
    self.bytesPerRow = bytesPerRow ?? width &* format.bytesPerPixel
    self.format = format
    self.orientation = orientation
  }

  /// The same frame with its chroma after its luma, if it is YUV and has chroma.
  var withChroma: Frame? {
    guard [.nv12, .nv21, .i420].contains(format) else { return format == .yuyv ? self : nil }
    let lumaSize = max(0, height &* bytesPerRow)
    guard let chroma else { return bytes.withUnsafeBytes(\.count) > lumaSize ? self : nil }
    var joined = self
    joined.bytes = bytes.withUnsafeBytes { Array($0.prefix(lumaSize)) } + chroma as [UInt8]
    return joined
  }

  func withImage<Result>(_ body: (UnsafePointer<scr_image>) throws -> Result) throws -> Result {
    // The runtime would take a negative stride, and read before the first byte.
    guard bytesPerRow >= 0 else {
      throw ScralignError(
        .input, "a \(width)x\(height) frame cannot have \(bytesPerRow) bytes a row")
    }
    return try bytes.withUnsafeBytes { pixels in
      var image = scr_image()
      image.struct_size = MemoryLayout<scr_image>.size
      image.data = pixels.baseAddress?.assumingMemoryBound(to: UInt8.self)
      image.size = pixels.count
      image.width = Int32(clamping: width)
      image.height = Int32(clamping: height)
      image.row_stride = bytesPerRow
      image.format = format.rawValue
      image.rotation = Int32(90 * orientation.quarterTurns)
      image.mirrored = orientation.isMirrored ? 1 : 0
      return try body(&image)
    }
  }
}
