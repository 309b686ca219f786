import CScralign
import Foundation
import Scralign

/// Refuses answers that the service did not sign, or that are older than one already seen.
///
/// The key is the app's, or else its token's, or else the first that the service proved to have.
struct Verifier {
  private let givenKey: Data?
  private let connection: Connection
  private let cache: Cache
  // These two hold good while the cache cannot be written.
  private let keptKey = Locked(Data?.none)
  private let seenInThisRun = Locked([Reference: Int64]())

  init(publicKey: String?, connection: Connection, cache: Cache) throws {
    let inToken = String(cString: scr_key_in_token(connection.token))
    givenKey = try (publicKey ?? (inToken.isEmpty ? nil : inToken)).map(Self.decode)
    self.connection = connection
    self.cache = cache
  }

  /// A kept key lies in the cache too, so it could not tell whether that was changed.
  func trusts(cached release: Release) -> Bool { givenKey.map(release.isSigned) ?? true }

  func lookUp(_ reference: Reference, installation: String?, timeout: Duration? = nil) async throws
    -> Release
  {
    let keyFile = cache.keyFile(token: connection.token)
    var keyAnswer = Answer(status: 200, body: Array(keyFile.contents ?? Data()))
    let known = givenKey ?? keptKey.withLock { $0 } ?? (try? Self.decode(keyAnswer.publicKey()))
    if known == nil { keyAnswer = try await connection.get("/v1/signing-key", timeout: timeout) }
    let key = try known ?? Self.decode(keyAnswer.publicKey())

    // Read before asking: meanwhile another process may see a later answer, and ours is no replay.
    let highest = highestSequence(reference, key)
    let path = reference.lookUpPath(installation: installation)
    let answer = try await connection.get(path, timeout: timeout)
    let release = try Release(answer, to: reference, installation: installation)
    try release.verify(with: key, highestSequence: highest)

    keptKey.withLock { $0 = key }
    if known == nil { try? keyFile.replaceContents(with: Data(keyAnswer.body)) }
    if release.sequence > highest { try await raiseSequence(reference, key, to: release.sequence) }
    return release
  }

  private static func decode(_ text: String) throws -> Data {
    let text = text.trimmingCharacters(in: .whitespacesAndNewlines)
    guard let key = Data(base64Encoded: text), key.count == 32 else {
      throw ScralignError(.input, "publicKey: must be the 32 bytes of an Ed25519 key, in base64")
    }
    return key
  }

  private func highestSequence(_ reference: Reference, _ key: Data) -> Int64 {
    max(storedSequence(reference, key), seenInThisRun.withLock { $0[reference, default: 0] })
  }

  private func storedSequence(_ reference: Reference, _ key: Data) -> Int64 {
    cache.sequenceFile(reference, publicKey: key).text.flatMap { Int64($0) } ?? 0
  }

  private func raiseSequence(_ reference: Reference, _ key: Data, to sequence: Int64) async throws {
    seenInThisRun.withLock { $0[reference] = max($0[reference, default: 0], sequence) }
    let file = cache.sequenceFile(reference, publicKey: key)
    try await withFileLock(file.deletingLastPathComponent() / "lock", patience: .seconds(1)) { _ in
      guard sequence > storedSequence(reference, key) else { return }
      try? file.replaceContents(with: Data("\(sequence)".utf8))
    }
  }
}
