import CScralign
import Foundation
import Scralign

/// Keeps one aligner on the newest good model that a reference gives.
actor Subscription {
  private let reference: Reference
  private let registry: Registry
  private let reporter: Reporter?
  private let updates = SharedRun()
  private var running: (aligner: Aligner, release: Release)?
  /// The model that the app was given, on whose points and outputs it relies.
  private var first: Model?
  private var isInUse: Bool { first != nil }
  private var polling: Task<Void, any Error>?
  private var isClosed = false
  /// The versions that are not tried again in this run, and why.
  private var refusals: [(release: Release, error: ScralignError)] = []

  init(_ reference: Reference, registry: Registry, reporter: Reporter?) {
    self.reference = reference
    self.registry = registry
    self.reporter = reporter
  }

  var version: Int? { running?.release.version }

  func aligner() async throws -> Aligner {
    for memory in Cache.Memory.allCases where running == nil { await startFromCache(memory) }
    let limit = running == nil ? nil : registry.options.startTimeout
    do {
      try await updates.join(followChannel).wait(atMost: limit)
    } catch let error as ScralignError where running != nil && !error.isRefusal {
      // `followChannel` has warned of it.
    }
    guard let running else { throw CancellationError() }
    let isToBePolled = !isInUse && !isClosed && reference.isChannel
    if isToBePolled, let interval = registry.options.updateInterval {
      polling = repeating(every: interval) { try await self.poll() }
    }
    first = first ?? running.aligner.model
    return running.aligner
  }

  func update() async throws {
    if isInUse { try await updates.runAfresh(followChannel) }
  }

  func close() async {
    isClosed = true
    polling?.cancel()
    await updates.cancel()
  }

  private func poll() async throws {
    do {
      try await update()
    } catch let error as ScralignError where error.isBadModel {
      // No back-off: the service is well, and a better version may follow soon.
    }
  }

  private func startFromCache(_ memory: Cache.Memory) async {
    guard let (release, data) = registry.cached(memory, reference), refusal(of: release) == nil
    else { return }
    do { try await adopt(release, data) } catch { registry.options.onWarning("\(error)") }
  }

  @Sendable private func followChannel() async throws {
    do {
      do {
        try await follow(installation: reporter?.installation)
      } catch let error as ScralignError where error.isBadModel && running == nil {
        // A new device in a bad roll-out has no last good model, so it takes the main version.
        try await follow(installation: nil)
        registry.options.onWarning("\(error)")
      }
    } catch let error as ScralignError {
      if let running { registry.options.onWarning("keeping \(running.release), since \(error)") }
      throw error
    }
  }

  private func follow(installation: String?) async throws {
    let release = try await registry.verifier.lookUp(reference, installation: installation)
    if running?.release.isSameVersion(as: release) == true { return remember(release) }
    if let refusal = refusal(of: release) { throw refusal }
    let data: Data
    do {
      data = try await registry.fetch(release)
    } catch let error as ScralignError where error.code == .integrity {
      await reporter?.report(.download, of: release)
      throw error
    }
    registry.keeping { try registry.cache.remember(.pulled, reference, as: release) }
    try await adopt(release, data)
  }

  private func adopt(_ release: Release, _ data: Data) async throws {
    let model: Model
    do {
      model = try Model(data: data)
    } catch let error as ScralignError where error.isBadModel {
      let reason = "\(release) was dropped: \(error)"
      let note = registry.cache.droppedFile(of: release)
      registry.keeping { try registry.cache.write(Data(reason.utf8), to: note) }
      let status = error.code == .modelTooNew ? SCR_ERROR_MODEL_TOO_NEW : SCR_ERROR_MODEL_CORRUPT
      let failure = Failure(rawValue: String(cString: scr_load_failure(status))) ?? .load
      throw await refuse(release, failure, ScralignError(error.code, reason))
    }
    if let objection = first?.objection(to: model) {
      let reason = "\(release) is left for a new client: \(objection)"
      throw await refuse(release, .incompatible, ScralignError(.model, reason))
    }
    reporter?.watch(model, as: release)
    running?.aligner.model = model
    running = (running?.aligner ?? Aligner(model), release)
    remember(release)
  }

  private func remember(_ release: Release) {
    registry.keeping {
      for memory in Cache.Memory.allCases {
        try registry.cache.remember(memory, reference, as: release)
      }
    }
  }

  private func refuse(
    _ release: Release, _ failure: Failure, _ error: ScralignError
  ) async -> ScralignError {
    refusals.append((release, error))
    await reporter?.report(failure, of: release)
    return error
  }

  private func refusal(of release: Release) -> ScralignError? {
    refusals.first { $0.release.isSameVersion(as: release) }?.error
      ?? registry.cache.droppedFile(of: release).text.map { ScralignError(.model, $0) }
  }
}

extension ScralignError {
  /// The service itself says no, which a start from the cache would hide.
  fileprivate var isRefusal: Bool { [.access, .notFound, .service].contains(code) }
  fileprivate var isBadModel: Bool { code == .model || code == .modelTooNew }
}
