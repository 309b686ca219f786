// Times `align` through the Swift API, beside the time that the runtime records for the same calls.
//
//   time-align FACES [ROUNDS [MODEL]]
//   time-align --features FACES [CALLS [MODEL]]    times each feature, on FACES as a clip
//
// FACES holds records of little-endian int32 width, height and channels (1, 3 or 4), float32 left,
// top, right and bottom, and then packed pixels.

import Foundation
import Scralign
import ScralignFaceModel

struct Sample {
  let pixels: [UInt8]
  let width: Int
  let height: Int
  let format: PixelFormat
  let box: Box

  var frame: Frame { Frame(pixels, width: width, height: height, format: format) }
}

func readSamples(_ path: String) throws -> [Sample] {
  var rest = try Data(contentsOf: URL(fileURLWithPath: path))[...]
  func take(_ count: Int) throws -> Data {
    guard 0...rest.count ~= count else { throw CocoaError(.fileReadCorruptFile) }
    defer { rest = rest.dropFirst(count) }
    return rest.prefix(count)
  }
  func next<Value: BitwiseCopyable>(_ type: Value.Type) throws -> Value {
    try take(MemoryLayout<Value>.size).withUnsafeBytes { $0.loadUnaligned(as: type) }
  }

  var samples: [Sample] = []
  while !rest.isEmpty {
    let sizes = try (0..<3).map { _ in Int(try next(Int32.self)) }
    let edges = try (0..<4).map { _ in try next(Float.self) }
    guard let format = [1: PixelFormat.grey, 3: .bgr, 4: .bgra][sizes[2]] else {
      throw CocoaError(.fileReadCorruptFile)
    }
    samples.append(
      Sample(
        pixels: Array(try take(sizes.reduce(1, *))), width: sizes[0], height: sizes[1],
        format: format,
        box: Box(left: edges[0], top: edges[1], right: edges[2], bottom: edges[3])))
  }
  return samples
}

/// In microseconds: the whole call, and the runtime's part of it.
func time(_ sample: Sample, with aligner: Aligner) throws -> (swift: Double, runtime: Double) {
  let elapsed = try ContinuousClock().measure {
    _ = try aligner.align(sample.frame, box: sample.box)
  }
  return (elapsed / .microseconds(1), Double(aligner.takeTimings().totalNanoseconds) / 1000)
}

func median(_ values: [Double]) -> Double { values.sorted()[values.count / 2] }

func timeAlign(_ samples: [Sample], rounds: Int, with aligner: Aligner) throws -> [String: Double] {
  // The first round warms up.
  let times = try (0...rounds).map { _ in try samples.map { try time($0, with: aligner) } }
    .dropFirst()
    .flatMap { $0 }
  return [
    "faces": Double(samples.count),
    "median_us": median(times.map(\.swift)),
    "runtime_median_us": median(times.map(\.runtime)),
    "binding_us": median(times.map { $0.swift - $0.runtime }),
  ]
}

/// The mean CPU microseconds of each feature on a clip, as benchmarks/features.py has from Python.
func timeFeatures(_ samples: [Sample], calls: Int, with aligner: Aligner) throws -> [String: Double]
{
  let frames = samples.map(\.frame)
  // The first of two rounds warms up, and lets a tracker find its faces.
  func mean(_ feature: (Frame, Int) throws -> Void) rethrows -> Double {
    var began = clock()
    for call in 0..<2 * calls {
      if call == calls { began = clock() }
      try feature(frames[call % frames.count], call)
    }
    return 1e6 * Double(clock() - began) / Double(CLOCKS_PER_SEC) / Double(calls)
  }

  let faces = try aligner.find(in: frames[0])
  let tracker = try Tracker(aligner)
  return try [
    "align": mean { frame, _ in for face in faces { _ = try aligner.align(frame, box: face.box) } },
    "find": mean { frame, _ in _ = try aligner.find(in: frame) },
    "track": mean { frame, call in _ = try tracker.update(frame, timestamp: Double(call) / 30) },
    "crop": mean { frame, _ in for face in faces { _ = try frame.crop(face) } },
    "tracked": Double(tracker.update(frames[0], timestamp: 0).count),
  ]
}

let arguments = CommandLine.arguments.filter { $0 != "--features" }
guard arguments.count > 1, let rounds = arguments.count > 2 ? Int(arguments[2]) : 5, rounds > 0
else {
  print("usage: time-align [--features] FACES [ROUNDS [MODEL]]")
  exit(2)
}
let aligner: Aligner =
  try arguments.count > 3
  ? Aligner(contentsOf: URL(fileURLWithPath: arguments[3])) : .bundledFaceModel()
let samples = try readSamples(arguments[1])
let figures =
  try CommandLine.arguments.contains("--features")
  ? timeFeatures(samples, calls: rounds, with: aligner)
  : timeAlign(samples, rounds: rounds, with: aligner)
let encoder = JSONEncoder()
encoder.outputFormatting = .sortedKeys
print(String(decoding: try encoder.encode(figures), as: UTF8.self))
