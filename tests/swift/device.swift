// An app as the tests see it: each line of input is a command in JSON, and gets one line in answer.

import Foundation
import Scralign
import ScralignClient
import ScralignFaceModel

struct Command: Decodable {
  struct Picture: Codable {
    let pixels: Data
    let width, height, bytesPerRow: Int
    let format: Int32
    let orientation: UInt32
    var chroma: Data?
    var isFullRange: Bool?

    var frame: Frame {
      var frame = Frame(
        pixels, width: width, height: height, bytesPerRow: bytesPerRow,
        format: PixelFormat(rawValue: format)!, orientation: Orientation(rawValue: orientation)!)
      (frame.chroma, frame.isFullRange) = (chroma, isFullRange ?? false)
      return frame
    }
  }

  let name: String
  let url, token, publicKey, cache, reference, template: String?
  let telemetry: Bool?
  let telemetryInterval, updateInterval, startTimeout, timestamp: Double?
  let picture: Picture?
  let box: Box?
  let size, height: Int?
  let parts: [String]?
  let anchors: [Anchor]?
}

actor App {
  private var client: Client!
  private var aligner: Aligner!
  private var tracker: Tracker!

  func run(_ command: Command) async throws -> any Encodable & Sendable {
    switch command.name {
    case "connect": return try connect(command)
    case "bundled": try use(.bundledFaceModel())
    case "load": try use(Aligner(contentsOf: URL(fileURLWithPath: command.reference!)))
    case "aligner":
      try await use(client.aligner(command.reference!))
      fallthrough
    case "version": return await client.version(of: command.reference!)
    case "pull": return try await client.pull(command.reference!).path
    case "update": try await client.update()
    case "flush": try await client.flush()
    case "close": await client.close()
    case "align": return try align(command)
    case "measures": return try align(command).measures.mapValues(\.description)
    case "parts": return try command.parts!.map { try align(command)[$0] }
    case "crop": return try crop(command)
    case "find": return try aligner.find(in: command.picture!.frame)
    case "track": return try tracker.update(command.picture!.frame, timestamp: command.timestamp!)
    default: fatalError("no command \(command.name)")
    }
    return true
  }

  private func align(_ command: Command) throws -> Face {
    try aligner.align(command.picture!.frame, box: command.box!)
  }

  private func crop(_ command: Command) throws -> Command.Picture {
    let (frame, face, size) = (command.picture!.frame, try align(command), command.size!)
    let crop =
      try command.anchors.map {
        try frame.crop(face, width: size, height: command.height!, anchors: $0)
      } ?? frame.crop(face, size: size, template: command.template)
    return Command.Picture(
      pixels: Data(crop.pixels), width: crop.width, height: crop.height,
      bytesPerRow: crop.pixels.count / crop.height, format: crop.format.rawValue, orientation: 1)
  }

  private func use(_ aligner: Aligner) throws {
    self.aligner = aligner
    tracker = aligner.hasDetector ? try Tracker(aligner) : nil
  }

  private func connect(_ command: Command) throws -> String? {
    var options = Client.Options()
    options.cacheDirectory = URL(fileURLWithPath: command.cache!)
    options.deviceType = "Swift test"
    options.deviceName = "Lobby é"
    options.sendsTelemetry = command.telemetry ?? true
    options.telemetryInterval = .seconds(command.telemetryInterval ?? 3600)
    options.updateInterval = command.updateInterval.map { .seconds($0) }
    options.startTimeout = .seconds(command.startTimeout ?? 300)
    options.timeout = .seconds(3600)
    client = try Client(
      url: URL(string: command.url!)!, token: command.token!, publicKey: command.publicKey,
      options: options)
    return client.installation
  }
}

let app = App()
let decoder = JSONDecoder()
decoder.keyDecodingStrategy = .convertFromSnakeCase
while let line = readLine() {
  var answer: any Encodable
  do {
    answer = try await app.run(decoder.decode(Command.self, from: Data(line.utf8)))
  } catch let error as ScralignError {
    answer = ["error": "\(error.code): \(error.message)"]
  }
  try FileHandle.standardOutput.write(contentsOf: JSONEncoder().encode(answer) + Data("\n".utf8))
}
