import Foundation
import Scralign

/// The service's models, by way of the cache.
struct Registry {
  let connection: Connection
  let cache: Cache
  let verifier: Verifier
  let options: Client.Options

  /// What the reference meant earlier, if the file is undamaged and the answer is still trusted.
  func cached(_ memory: Cache.Memory, _ reference: Reference) -> (release: Release, data: Data)? {
    guard let release = cache.recall(memory, reference),
      verifier.trusts(cached: release),
      let data = cache.contents(of: release)
    else { return nil }
    return (release, data)
  }

  /// The model's bytes, checked against its hash. They are cached if the cache can be written.
  func fetch(_ release: Release) async throws -> Data {
    if let data = cache.contents(of: release) { return data }
    let partial = cache.partialFile(of: release)
    let lock = partial.appendingPathExtension("lock")
    return try await withFileLock(lock, patience: options.timeout) { isHeld in
      if let data = cache.contents(of: release) { return data }
      var download = Download(release, from: connection, partial: isHeld ? partial : nil)
      let data = try await download.finish()
      keeping { try cache.write(data, to: cache.file(of: release)) }
      if isHeld { partial.remove() }
      return data
    }
  }

  func pull(_ reference: Reference, installation: String?) async throws -> URL {
    let fallback = cached(.pulled, reference)?.release
    do {
      let timeout = fallback == nil ? nil : options.startTimeout
      let release = try await verifier.lookUp(
        reference, installation: installation, timeout: timeout)
      let data = try await fetch(release)
      // Here the file is the result, so a cache that cannot be written is an error.
      if cache.file(of: release).contents != data {
        try cache.write(data, to: cache.file(of: release))
      }
      keeping { try cache.remember(.pulled, reference, as: release) }
      return cache.file(of: release)
    } catch let error as ScralignError where error.code == .unreachable {
      guard let fallback else { throw error }
      options.onWarning("using the cached \(fallback), since \(error)")
      return cache.file(of: fallback)
    }
  }

  /// A cache that cannot be written is worth a warning, but the model in memory is still good.
  func keeping(_ write: () throws -> Void) {
    do { try write() } catch { options.onWarning("\(error)") }
  }
}
