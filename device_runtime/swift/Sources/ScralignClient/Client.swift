import Foundation
import Scralign

/// A device's connection to a scralign service. It goes on updating and reporting for its aligners
/// until it is closed.
///
/// A reference is "face@stable", "face@3", or "face" for the stable channel.
public actor Client {
  private let registry: Registry
  private let reporter: Reporter?
  private var subscriptions: [Reference: Subscription] = [:]
  private var isClosed = false

  /// Forged and replayed answers are refused. A `publicKey`, in base64, overrides the token's.
  public init(url: URL, token: String, publicKey: String? = nil, options: Options = Options())
    throws
  {
    try options.validate()
    let connection = try Connection(url: url, token: token, timeout: options.timeout)
    let cache = Cache(folder: options.cacheDirectory, address: connection.address)
    let verifier = try Verifier(publicKey: publicKey, connection: connection, cache: cache)
    registry = Registry(connection: connection, cache: cache, verifier: verifier, options: options)
    reporter =
      options.sendsTelemetry
      ? Reporter(connection: connection, cache: cache, options: options) : nil
  }

  /// The random id under which this device reports, or nil if telemetry is off.
  public nonisolated var installation: String? { reporter?.installation }

  /// An aligner that follows the reference, taking new versions between frames, and reports its
  /// timings. The same reference gives the same aligner.
  ///
  /// With a model in the cache, this waits at most `startTimeout` and needs no service.
  public func aligner(_ reference: String) async throws -> Aligner {
    let reference = try open(reference)
    let subscription =
      subscriptions[reference] ?? Subscription(reference, registry: registry, reporter: reporter)
    subscriptions[reference] = subscription
    return try await subscription.aligner()
  }

  /// The version that the reference's aligner runs now, or nil if there is no such aligner.
  public func version(of reference: String) async -> Int? {
    try? await subscriptions[Reference(reference)]?.version
  }

  /// Looks for new versions now. If this throws, the aligner concerned keeps its model.
  public func update() async throws {
    try requireOpen()
    let updates = subscriptions.values.map { subscription in
      Task { try await subscription.update() }
    }
    for update in updates { try await update.wait() }
  }

  /// The model's file in the cache, checked against its SHA-256. If the service is down, or silent
  /// for `startTimeout`, this is the file that the reference last gave.
  public func pull(_ reference: String) async throws -> URL {
    try await registry.pull(open(reference), installation: installation)
  }

  /// Saves what has been recorded, and sends all that waits. If this throws, it is kept on disk.
  public func flush() async throws {
    try requireOpen()
    try await reporter?.flush()
  }

  /// Stops updates, saves what has been recorded, and tries for up to 5 seconds to send it.
  /// Aligners go on working.
  public func close() async {
    guard !isClosed else { return }
    isClosed = true
    for subscription in subscriptions.values { await subscription.close() }
    await reporter?.close(patience: .seconds(5))
  }

  private func open(_ reference: String) throws -> Reference {
    try requireOpen()
    return try Reference(reference)
  }

  private func requireOpen() throws {
    if isClosed { throw ScralignError(.input, "the client is closed") }
  }
}
