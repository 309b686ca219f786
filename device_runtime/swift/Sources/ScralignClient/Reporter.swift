import CScralign
import Foundation
import Scralign

/// Moves what models record into the spool, and from there to the service. No frame waits for it.
actor Reporter {
  private struct Source {
    var model: Model
    let release: Release
  }

  nonisolated let installation: String
  private let connection: Connection
  private let folder: URL
  private let options: Client.Options
  private let sends = SharedRun()
  private let sources = Locked([Source]())
  /// What the disk would not take, oldest first, by model.
  private var unspooled: [String: [Data]] = [:]
  private var reportedFailures: Set<String> = []
  private var timer: Task<Void, any Error>?
  private var isClosed = false

  init(connection: Connection, cache: Cache, options: Client.Options) {
    installation = cache.installation()
    self.connection = connection
    folder = cache.spool
    self.options = options
  }

  nonisolated func watch(_ model: Model, as release: Release) {
    sources.withLock { $0.append(Source(model: model, release: release)) }
    Task { await startTimer() }
  }

  /// Sends it at once, since the service may halt a roll-out on it.
  func report(_ failure: Failure, of release: Release) {
    guard reportedFailures.insert("\(release) \(failure)").inserted else { return }
    record(release, failure: failure)
    startTimer()
    Task { try await send() }
  }

  func flush() async throws {
    collect()
    try await send()
  }

  func close(patience: Duration) async {
    isClosed = true
    timer?.cancel()
    collect()
    do {
      try await Task { try await send() }.wait(atMost: patience)
    } catch {
      options.onWarning("telemetry waits for the next run, since \(error)")
    }
    await sends.cancel()
  }

  private func startTimer() {
    guard timer == nil, !isClosed else { return }
    timer = repeating(
      every: options.telemetryInterval, always: { await self.collect() },
      attempt: { try await self.send() })
  }

  private func collect() {
    sources.withLock { sources in
      for index in sources.indices.reversed() {
        // A model that was swapped out is done with once no frame under way holds it.
        let isRetired = isKnownUniquelyReferenced(&sources[index].model)
        record(sources[index].release, model: sources[index].model)
        if isRetired { sources.remove(at: index) }
      }
    }
  }

  private func record(_ release: Release, model: Model? = nil, failure: Failure? = nil) {
    do {
      let batch = try telemetryBatch(
        of: release, model: model, failure: failure, options: options,
        installation: installation)
      if let batch { keep(batch, of: release.model) }
    } catch {
      options.onWarning("telemetry was not recorded: \(error)")
    }
  }

  private func keep(_ batch: Data, of model: String) {
    guard (try? Spool(folder: folder / model).add(batch)) == nil else { return }
    unspooled[model, default: []].append(batch)
    // The first may be on its way.
    if unspooled[model, default: []].count > Spool.capacity { unspooled[model]?.remove(at: 1) }
  }

  private func send() async throws {
    try await sends.runAfresh { try await self.sendEveryModel() }
  }

  private func sendEveryModel() async throws {
    let ours = Set(sources.withLock { $0.map(\.release.model) }).union(unspooled.keys)
    for model in ours { try await send(model: model) }
    for model in folder.names where !ours.contains(model) {
      do {
        try await send(model: model)
      } catch let error as ScralignError where error.code == .access {
        // Another program left these, and its token may be for another model.
      }
    }
  }

  private func send(model: String) async throws {
    while let batch = unspooled[model]?.first {
      try await post(batch)
      unspooled[model]?.removeFirst()
    }
    let spool = Spool(folder: folder / model)
    if spool.isEmpty { return }
    try await withFileLock(spool.lockFile, patience: options.timeout) { isHeld in
      guard isHeld else {
        throw ScralignError(.unreachable, "\(spool.lockFile.path) cannot be locked")
      }
      try await spool.drain { try await post($0) }
    }
  }

  /// Returns once the batch is settled: counted, known for a repeat, or refused for good.
  private func post(_ batch: Data) async throws {
    let now = ["Scralign-Sent-At": "\(Int64(Date().timeIntervalSince1970))"]
    let answer = try await connection.post("/v1/telemetry", json: batch, headers: now)
    let (step, shorter) = answer.receipt(of: batch)
    switch step {
    case SCR_BATCH_DONE: break
    case SCR_BATCH_RETRY: try await post(shorter)
    case SCR_BATCH_DROP:
      options.onWarning("a telemetry batch was refused, and is dropped: \(answer.refusal)")
    default: throw answer.refusal
    }
  }
}
