import Foundation
import Scralign

/// A model's file, fetched from where an earlier try ended and checked against its hash.
struct Download {
  private let release: Release
  private let connection: Connection
  /// A copy of `data` for the next try, as far as the disk takes it.
  private let partial: FileHandle?
  private var data: Data

  init(_ release: Release, from connection: Connection, partial: URL?) {
    self.release = release
    self.connection = connection
    self.partial = try? partial?.openForAppending()
    data = partial?.contents ?? Data()
  }

  mutating func finish() async throws -> Data {
    let hadHeadStart = !data.isEmpty
    try await fetchTheRest()
    if sha256(data) == release.sha256 { return data }
    discard()
    // The fault may have been in the old part, as after a power cut.
    guard hadHeadStart else { throw mismatch }
    return try await finish()
  }

  private mutating func fetchTheRest() async throws {
    while data.count < release.sizeBytes {
      let start = data.count
      do {
        return try await request()
      } catch let error as ScralignError where error.code == .unreachable && data.count > start {
        // A link that keeps breaking is worth another try for as long as bytes come.
      }
    }
  }

  private mutating func request() async throws {
    var headers = ["Accept-Encoding": "identity"]
    if !data.isEmpty {
      headers["Range"] = "bytes=\(data.count)-"
      headers["If-Range"] = "\"\(release.sha256)\""
    }
    var isFirstPiece = true
    try await connection.download(release.filePath, headers: headers) { head, piece in
      try release.requireOwnFile(head)
      if isFirstPiece, head.status != 206 { discard() }
      isFirstPiece = false
      guard data.count + piece.count <= release.sizeBytes else {
        discard()
        throw mismatch
      }
      data.append(piece)
      try? partial?.write(contentsOf: piece)
    }
  }

  private mutating func discard() {
    data = Data()
    try? partial?.truncate(atOffset: 0)
  }

  private var mismatch: ScralignError {
    ScralignError(
      .integrity,
      "\(release): the download does not match its SHA-256 \(release.sha256), and was discarded")
  }
}
