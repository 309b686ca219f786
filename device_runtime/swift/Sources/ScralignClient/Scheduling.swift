import CScralign

/// Runs `always` at each interval, and `attempt` with back-off, until the task is cancelled.
func repeating(
  every interval: Duration, always: @escaping @Sendable () async -> Void = {},
  attempt: @escaping @Sendable () async throws -> Void
) -> Task<Void, any Error> {
  Task.detached(priority: .utility) {
    var intervals: Int32 = 1
    while true {
      for _ in 0..<intervals {
        try await Task.sleep(for: interval * scr_jittered(1, .random(in: 0...1)))
        await always()
      }
      intervals = scr_back_off(intervals, (try? await attempt()) == nil ? 1 : 0)
    }
  }
}

/// Work of which only one run is under way at a time, and which outlives whoever waits for it.
actor SharedRun {
  typealias Work = @Sendable () async throws -> Void

  private var current: Task<Void, any Error>?
  private var isCancelled = false

  /// The run under way, or else a new one.
  @discardableResult
  func join(_ work: @escaping Work) -> Task<Void, any Error> {
    let run =
      current
      ?? Task {
        defer { current = nil }
        if isCancelled { throw CancellationError() }
        try await work()
      }
    current = run
    return run
  }

  /// Waits for a run that begins after this call.
  func runAfresh(_ work: @escaping Work) async throws {
    try? await current?.wait()
    try Task.checkCancellation()
    try await join(work).wait()
  }

  /// Ends the run under way, and all later ones.
  func cancel() {
    isCancelled = true
    current?.cancel()
  }
}

extension Task<Void, any Error> {
  /// Unlike `value`, this ends at the limit or when the caller is cancelled. The task goes on.
  func wait(atMost limit: Duration? = nil) async throws {
    let (ending, end) = AsyncThrowingStream<Void, any Error>.makeStream()
    Task { end.yield(with: await result) }
    let timer = limit.map { limit in
      Task {
        try await Task<Never, Never>.sleep(for: limit)
        end.finish()
      }
    }
    defer { timer?.cancel() }
    for try await _ in ending { break }
    try Task<Never, Never>.checkCancellation()
  }
}
