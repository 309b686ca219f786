import CScralign
import Foundation

/// A loaded model, and a pool of working memory with one `scr_aligner` for each call under way.
///
/// The runtime never changes a model, and a worker is lent to one thread at a time.
package final class Model: @unchecked Sendable {
  package let handle: OpaquePointer
  let scheme: Scheme
  private let workers = Locked((all: [OpaquePointer](), idle: [OpaquePointer]()))

  private init(loadedBy load: (inout OpaquePointer?) -> scr_status) throws(ScralignError) {
    handle = try newHandle(load)
    scheme = Scheme(of: handle)
    // Made now, so that the first frame does not pay for it.
    giveBack(try newWorker())
  }

  package convenience init(contentsOf file: URL) throws {
    guard file.isFileURL else { throw ScralignError(.input, "\(file) is not a file's URL") }
    do {
      try self.init { scr_model_load_file(file.path, &$0) }
    } catch {
      throw ScralignError(error.code, "\(file.path): \(error.message)")
    }
  }

  package convenience init(data: Data) throws {
    guard !data.isEmpty else { throw ScralignError(.model, "the model's data is empty") }
    try self.init { handle in
      data.withUnsafeBytes { scr_model_load_buffer($0.baseAddress, $0.count, &handle) }
    }
  }

  deinit {
    for worker in workers.withLock({ $0.all }) { scr_aligner_free(worker) }
    scr_model_free(handle)
  }

  func withWorker<Result>(_ body: (OpaquePointer) throws -> Result) throws -> Result {
    let worker = try workers.withLock { $0.idle.popLast() } ?? newWorker()
    defer { giveBack(worker) }
    return try body(worker)
  }

  /// The faces that a call of `scr_find` or `scr_track` gives.
  func faces(
    in frame: Frame,
    from search: (OpaquePointer, UnsafePointer<scr_image>, inout Int32) -> scr_status
  ) throws -> [Face] {
    try withWorker { worker in
      var count: Int32 = 0
      try frame.withImage { try check(search(worker, $0, &count)) }
      return try (0..<count).map { index in
        try Face(of: scheme) { scr_aligner_face(worker, index, &$0) }
      }
    }
  }

  /// Returns and clears all that the workers have recorded. Frames may be under way.
  package func takeReport() -> scr_report {
    var report = scr_report()
    report.struct_size = MemoryLayout<scr_report>.size
    // It fails only for a wrong struct_size.
    for worker in workers.withLock({ $0.all }) { scr_aligner_take_report(worker, &report) }
    return report
  }

  private func newWorker() throws(ScralignError) -> OpaquePointer {
    let worker = try newHandle { scr_aligner_create(handle, &$0) }
    workers.withLock { $0.all.append(worker) }
    return worker
  }

  private func giveBack(_ worker: OpaquePointer) {
    workers.withLock { $0.idle.append(worker) }
  }
}

func newHandle(
  _ create: (inout OpaquePointer?) -> scr_status
) throws(ScralignError) -> OpaquePointer {
  var handle: OpaquePointer?
  try check(create(&handle))
  return handle!
}
