import Foundation
import Scralign

/// Refuses answers that the service did not sign, or that are older than one already seen.
struct Verifier {
  private let publicKey: Data
  private let cache: Cache
  /// Holds good while the cache cannot be written.
  private let seenInThisRun = Locked([Reference: Int64]())

  init(publicKey: String, cache: Cache) throws {
    let text = publicKey.trimmingCharacters(in: .whitespacesAndNewlines)
    guard let key = Data(base64Encoded: text), key.count == 32 else {
      throw ScralignError(.input, "publicKey: must be the 32 bytes of an Ed25519 key, in base64")
    }
    self.publicKey = key
    self.cache = cache
  }

  func trusts(_ release: Release) -> Bool { release.isSigned(by: publicKey) }

  func verified(_ reference: Reference, ask: () async throws -> Release) async throws -> Release {
    // Read before asking: meanwhile another process may see a later answer, and ours is no replay.
    let highest = highestSequence(reference)
    let release = try await ask()
    try release.verify(with: publicKey, highestSequence: highest)
    if release.sequence > highest { try await raiseSequence(reference, to: release.sequence) }
    return release
  }

  private func highestSequence(_ reference: Reference) -> Int64 {
    max(storedSequence(reference), seenInThisRun.withLock { $0[reference, default: 0] })
  }

  private func storedSequence(_ reference: Reference) -> Int64 {
    cache.sequenceFile(reference, publicKey: publicKey).text.flatMap { Int64($0) } ?? 0
  }

  private func raiseSequence(_ reference: Reference, to sequence: Int64) async throws {
    seenInThisRun.withLock { $0[reference] = max($0[reference, default: 0], sequence) }
    let file = cache.sequenceFile(reference, publicKey: publicKey)
    try await withFileLock(file.deletingLastPathComponent() / "lock", patience: .seconds(1)) { _ in
      guard sequence > storedSequence(reference) else { return }
      try? file.replaceContents(with: Data("\(sequence)".utf8))
    }
  }
}
