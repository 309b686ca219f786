import CScralign
import Foundation

/// One model's unsent batches, on disk. Processes may share it.
struct Spool {
  static let capacity = Int(SCR_MAX_SPOOLED_BATCHES)

  let folder: URL

  /// Held by the one sender.
  var lockFile: URL { folder / "lock" }
  private var sending: URL { folder / "sending" }
  private var waiting: [String] { folder.names.filter { $0.hasSuffix(".json") } }

  var isEmpty: Bool { sending.contents == nil && waiting.isEmpty }

  /// When it is full, the oldest go.
  func add(_ batch: Data) throws {
    let nanoseconds = Int64(max(Date().timeIntervalSince1970, 0) * 1e6) &* 1000
    let name = String(format: "%020lld", nanoseconds) + "-\(randomIdentifier()).json"
    try (folder / name).replaceContents(with: batch)
    for name in waiting.dropLast(Self.capacity) { (folder / name).remove() }
  }

  /// Posts the batches, oldest first. One that `post` throws for is the first again next time,
  /// whatever the clock does meanwhile, so the service always knows it for a repeat.
  func drain(isolation: isolated (any Actor)? = #isolation, post: (Data) async throws -> Void)
    async throws
  {
    var names = waiting[...]
    while true {
      if let batch = sending.contents {
        try await post(batch)
        sending.remove()
      }
      guard let name = names.popFirst() else { return }
      rename((folder / name).path, sending.path)
    }
  }
}
