import Foundation
import Scralign
import ScralignFaceModel
import Testing

@testable import ScralignClient

struct TelemetryTests {
  let folder = TemporaryFolder()
  var spool: Spool { Spool(folder: folder.url) }

  func drained() async throws -> [String] {
    var posted: [String] = []
    try await spool.drain { posted.append(String(decoding: $0, as: UTF8.self)) }
    return posted
  }

  @Test func aFullSpoolLosesItsOldestBatches() async throws {
    try spool.add(Data("oldest".utf8))
    let oldest = try #require(folder.url.names.first)
    for index in 1..<Spool.capacity {
      try Data("filler".utf8).write(to: folder.url / "\(oldest)\(index).json")
    }
    try spool.add(Data("newest".utf8))
    let posted = try await drained()
    #expect(posted.count == Spool.capacity && posted.first == "filler" && posted.last == "newest")
    #expect(spool.isEmpty)
  }

  @Test func anUnsettledBatchIsRepeatedFirstThoughTheClockGoesBack() async throws {
    try spool.add(Data("unsettled".utf8))
    await #expect(throws: CancellationError.self) {
      try await spool.drain { _ in throw CancellationError() }
    }
    try Data("from 1970".utf8).write(to: folder.url / "0-0.json")
    #expect(try await drained() == ["unsettled", "from 1970"])
  }

  @Test func aDebugBuildIsLabelledAsUnoptimised() throws {
    let aligner = try Aligner.bundledFaceModel()
    _ = try aligner.align(Portrait.frame, box: Portrait.box)
    let release = try DeliveryTests().release
    let batch = try telemetryBatch(
      of: release, model: aligner.model, failure: nil, options: Client.Options(),
      installation: randomIdentifier())
    struct Labels: Decodable { let optimised: Bool }
    let labels = try JSONDecoder().decode(Labels.self, from: #require(batch))
    #if DEBUG
      #expect(!labels.optimised)
    #else
      #expect(labels.optimised)
    #endif
  }
}
