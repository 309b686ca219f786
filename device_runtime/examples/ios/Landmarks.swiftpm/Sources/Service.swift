import Foundation
import Scralign
import ScralignClient
import ScralignFaceModel

/// Fill these in to run your own model and see this phone on the dashboard. Until then the app runs
/// the bundled model, and sends nothing.
private let address = ""
private let deviceToken = ""
private let reference = "face@stable"

@MainActor
final class Service {
  private var client: Client?

  func aligner() async throws -> Aligner {
    guard !address.isEmpty else { return try .bundledFaceModel() }
    guard let url = URL(string: address) else { throw URLError(.badURL) }
    let client = try self.client ?? Client(url: url, token: deviceToken)
    self.client = client
    return try await client.aligner(reference)
  }

  func flush() async {
    try? await client?.flush()
  }
}
