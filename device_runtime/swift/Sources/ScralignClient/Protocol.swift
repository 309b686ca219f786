// The runtime's decisions, which scralign_client.h documents. It keeps each result's text for the
// calling thread, so nothing here may suspend.

import CScralign
import Foundation
import Scralign

/// What a caller asks for: "face@stable", "face@3", or "face" for the stable channel.
struct Reference: Hashable, CustomStringConvertible {
  fileprivate var fields = scr_reference()

  init(_ text: String) throws {
    fields.struct_size = MemoryLayout<scr_reference>.size
    try check(scr_reference_parse(text.replacingOccurrences(of: "\0", with: "?"), &fields))
  }

  var isChannel: Bool { fields.channel.0 != 0 }

  var description: String {
    "\(text(fields.model))@\(isChannel ? text(fields.channel) : "\(fields.version)")"
  }

  func lookUpPath(installation: String?) -> String {
    String(cString: scr_look_up_path([fields], installation ?? ""))
  }

  static func == (one: Self, other: Self) -> Bool { one.description == other.description }
  func hash(into hasher: inout Hasher) { hasher.combine(description) }
}

/// What the service says that a reference means.
struct Release: CustomStringConvertible {
  private var fields = scr_release()

  init(_ answer: Answer, to reference: Reference, installation: String?) throws {
    fields.struct_size = MemoryLayout<scr_release>.size
    try accept(
      scr_read_release(
        [reference.fields], installation ?? "", answer.status, answer.body, answer.body.count,
        &fields))
  }

  init?(note: Data, of reference: Reference) {
    fields.struct_size = MemoryLayout<scr_release>.size
    let verdict = scr_read_note([reference.fields], Array(note), note.count, &fields)
    guard verdict == SCR_VERDICT_ACCEPTED else { return nil }
  }

  var model: String { text(fields.model) }
  var version: Int { Int(fields.version) }
  var sha256: String { text(fields.sha256) }
  var sizeBytes: Int { Int(fields.size_bytes) }
  var isFromChannel: Bool { fields.channel.0 != 0 }
  var sequence: Int64 { fields.sequence }
  var description: String { "\(model)@\(version)" }
  var filePath: String { String(cString: scr_file_path([fields])) }
  var note: Data { Data(String(cString: scr_write_note([fields])).utf8) }

  func isSameVersion(as other: Release) -> Bool {
    version == other.version && sha256 == other.sha256
  }

  func isSigned(by publicKey: Data) -> Bool {
    guard let signature = Data(base64Encoded: text(fields.signature)) else { return false }
    let message = Data(String(cString: scr_signed_text([fields])).utf8)
    return isEd25519Signature(signature, of: message, by: publicKey)
  }

  func verify(with publicKey: Data, highestSequence: Int64) throws {
    try accept(scr_check_release([fields], isSigned(by: publicKey) ? 1 : 0, highestSequence))
  }

  func requireOwnFile(_ head: Transport.Head) throws {
    try accept(scr_read_file_head([fields], head.contentType, head.etag))
  }
}

struct Answer {
  var status: Int32 = 0
  var body: [UInt8] = []

  /// The error, if this is not what was asked for.
  var refusal: ScralignError { ScralignError(scr_read_refusal(status, body, body.count)) }

  func receipt(of batch: Data) -> (step: scr_batch_step, shorter: Data) {
    var shorter: UnsafePointer<CChar>!
    let step = scr_read_receipt(Array(batch), batch.count, status, body, body.count, &shorter)
    return (step, Data(bytes: shorter, count: strlen(shorter)))
  }

  /// In base64.
  func publicKey() throws -> String {
    var key: UnsafePointer<CChar>!
    try accept(scr_read_key(status, body, body.count, &key))
    return String(cString: key)
  }
}

/// Those of a cache's files that may go.
func staleFiles(among files: [URL]) throws -> [URL] {
  var entries = try files.map { file in
    let note = file.pathExtension == "json" ? try Array(Data(contentsOf: file)) : []
    var entry = scr_cache_entry()
    try check(
      scr_read_cache_entry(file.lastPathComponent, note, note.count, file.idleSeconds, &entry))
    return entry
  }
  try check(scr_mark_stale_entries(&entries, entries.count))
  return zip(files, entries).filter { $1.is_stale != 0 }.map(\.0)
}

extension Model {
  /// Why an app that relies on this model cannot go on with `next`.
  func objection(to next: Model) -> String? {
    withExtendedLifetime((self, next)) {
      scr_swap_objection(handle, next.handle).map { String(cString: $0) }
    }
  }
}

extension ScralignError {
  fileprivate init(_ verdict: scr_verdict) {
    let code: Code =
      switch verdict {
      case SCR_VERDICT_UNTRUSTED: .integrity
      case SCR_VERDICT_DENIED: .access
      case SCR_VERDICT_NOT_FOUND: .notFound
      case SCR_VERDICT_REFUSED: .service
      default: .unreachable
      }
    self.init(code, String(cString: scr_verdict_reason()))
  }
}

private func accept(_ verdict: scr_verdict) throws {
  if verdict != SCR_VERDICT_ACCEPTED { throw ScralignError(verdict) }
}

/// Of a C array of characters, which Swift sees as a tuple.
func text<Field>(_ field: Field) -> String {
  withUnsafeBytes(of: field) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
}
