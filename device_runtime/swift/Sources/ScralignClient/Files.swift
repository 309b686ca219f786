import Foundation

extension URL {
  static func / (folder: URL, name: String) -> URL {
    folder.appendingPathComponent(name, isDirectory: false)
  }

  var contents: Data? { try? Data(contentsOf: self) }

  var text: String? {
    contents.map {
      String(decoding: $0, as: UTF8.self).trimmingCharacters(in: .whitespacesAndNewlines)
    }
  }

  var idleSeconds: Double {
    let date = try? FileManager.default.attributesOfItem(atPath: path)[.modificationDate] as? Date
    return -(date?.timeIntervalSinceNow ?? 0)
  }

  var children: [URL] { names.map { self / $0 } }

  /// The names in this folder, in order.
  var names: [String] {
    ((try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []).sorted()
  }

  /// By a rename, so that other processes see the whole file or none of it.
  func replaceContents(with data: Data) throws {
    try createParent()
    try data.write(to: self, options: .atomic)
    Device.keepOutOfBackups(self)
  }

  func remove() {
    unlink(path)
  }

  /// Creates the file if need be.
  func openForAppending() throws -> FileHandle {
    try createParent()
    let descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o666)
    guard descriptor >= 0 else { throw POSIXError(POSIXErrorCode(rawValue: errno) ?? .EIO) }
    return FileHandle(fileDescriptor: descriptor, closeOnDealloc: true)
  }

  private func createParent() throws {
    try FileManager.default.createDirectory(
      at: deletingLastPathComponent(), withIntermediateDirectories: true)
  }
}
