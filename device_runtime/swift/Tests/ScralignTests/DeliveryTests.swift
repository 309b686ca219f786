import Foundation
import Scralign
import Testing

@testable import ScralignClient

struct DeliveryTests {
  static let note = Data(
    """
    {"model": "face", "version": 3, "size_bytes": 3,
     "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
    """.utf8)

  let folder = TemporaryFolder()
  let release: Release
  var cache: Cache { Cache(folder: folder.url, address: "https://models.invalid") }

  init() throws {
    release = try #require(Release(note: Self.note, of: Reference("face")))
  }

  @Test(arguments: ["../face", "face\0"])
  func aReferenceCannotLeaveItsFolder(text: String) {
    expectError(.input, mentioning: "names no model") { try Reference(text) }
  }

  @Test func aDamagedFileIsNotInTheCache() throws {
    try cache.write(Data("abc".utf8), to: cache.file(of: release))
    #expect(cache.contents(of: release) == Data("abc".utf8))
    try cache.write(Data("abd".utf8), to: cache.file(of: release))
    #expect(cache.contents(of: release) == nil)
  }

  @Test func theInstallationIdLastsUntilItIsDamaged() throws {
    let first = cache.installation()
    #expect(first.count == 32 && cache.installation() == first)
    try cache.write(Data(), to: folder.url / "installation")
    let second = cache.installation()
    #expect(second != first && cache.installation() == second)
  }

  @Test func badSettingsAreNamed() {
    func client(
      url: String = "https://models.invalid", token: String = "secret", key: String? = nil,
      change: (inout Client.Options) -> Void = { _ in }
    ) throws -> Client {
      var options = Client.Options()
      options.cacheDirectory = folder.url
      change(&options)
      return try Client(url: URL(string: url)!, token: token, publicKey: key, options: options)
    }
    expectError(.input, mentioning: "url") { try client(url: "models.invalid") }
    expectError(.input, mentioning: "token") { try client(token: "two\r\nlines") }
    expectError(.input, mentioning: "publicKey") { try client(key: "") }
    expectError(.input, mentioning: "deviceType") { try client { $0.deviceType = "" } }
    expectError(.input, mentioning: "deviceName") { try client { $0.deviceName = "a\nb" } }
    expectError(.input, mentioning: "updateInterval") { try client { $0.updateInterval = .zero } }
  }
}
