import Foundation
import Scralign

/// The files that a device keeps of one service, laid out as the Python SDK lays them out.
struct Cache {
  /// What a reference meant when it was last pulled whole, and when it last loaded.
  enum Memory: String, CaseIterable {
    case pulled = "refs"
    case good
  }

  let folder: URL
  /// Two services can each have a `face@stable`.
  private let service: String

  init(folder: URL, address: String) {
    self.folder = folder
    service = Self.shortName(Data(address.utf8))
  }

  var spool: URL { folder / "spool" / service }

  func file(of release: Release) -> URL { folder / "blobs" / "\(release.sha256).scrm" }
  func partialFile(of release: Release) -> URL { folder / "partial" / release.sha256 }

  /// The model's bytes, if they are there and undamaged.
  func contents(of release: Release) -> Data? {
    file(of: release).contents.flatMap { sha256($0) == release.sha256 ? $0 : nil }
  }

  func recall(_ memory: Memory, _ reference: Reference) -> Release? {
    file(memory, reference).contents.flatMap { Release(note: $0, of: reference) }
  }

  /// Also under the version's number, unless an app has asked for that in its own right.
  func remember(_ memory: Memory, _ reference: Reference, as release: Release) throws {
    let number = try Reference("\(release)")
    let isPinned = recall(memory, number).map { $0.isSameVersion(as: release) && !$0.isFromChannel }
    let isNews = recall(memory, reference)?.isSameVersion(as: release) != true
    for name in isPinned == true ? [reference] : [reference, number] {
      let file = file(memory, name)
      if file.contents == release.note {
        utimes(file.path, nil)  // for `prune`
      } else {
        try write(release.note, to: file)
      }
    }
    if isNews { try? prune() }
  }

  /// Services may share a file, so this reads the notes of all.
  private func prune() throws {
    let notes = Memory.allCases.flatMap { (folder / $0.rawValue).children }
    let files = (notes + [folder / "blobs", folder / "partial"]).flatMap(\.children)
    for file in try staleFiles(among: files) { file.remove() }
  }

  /// For each token, since a service that is made anew at an address has a new admin token.
  func keyFile(token: String) -> URL {
    folder / "keys" / service / Self.shortName(Data(token.utf8))
  }

  func sequenceFile(_ reference: Reference, publicKey: Data) -> URL {
    folder / "sequences" / service / Self.shortName(publicKey) / "\(reference)"
  }

  /// Holds the reason why a version failed to load. A later runtime may run it.
  func droppedFile(of release: Release) -> URL {
    folder / "dropped" / service / "\(release)-\(release.sha256)-\(Runtime.version)"
  }

  /// Random, and kept for as long as the cache is. If it cannot be stored, it lasts for this run.
  func installation() -> String {
    let file = folder / "installation"
    var stored: String? { file.text?.wholeMatch(of: #/[0-9a-f]{32}/#).map { String($0.0) } }
    if let stored { return stored }
    let fresh = randomIdentifier()
    let draft = folder / ".\(fresh).draft"
    defer { draft.remove() }
    try? draft.replaceContents(with: Data(fresh.utf8))
    // Of processes that start together, the first to link wins. A damaged file is replaced.
    if link(draft.path, file.path) != 0, stored == nil { rename(draft.path, file.path) }
    return stored ?? fresh
  }

  func write(_ data: Data, to file: URL) throws {
    do {
      try file.replaceContents(with: data)
    } catch {
      throw ScralignError(
        .input, "\(folder.path): the cache cannot be written: \(error.localizedDescription)")
    }
  }

  private func file(_ memory: Memory, _ reference: Reference) -> URL {
    folder / memory.rawValue / service / "\(reference).json"
  }

  private static func shortName(_ data: Data) -> String { String(sha256(data).prefix(16)) }
}
