import Foundation
import Scralign

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// Requests to the service. URLSession's errors end here.
struct Connection {
  /// Without a trailing slash.
  let address: String
  let token: String
  private let timeout: Duration

  private static let maxAnswerBytes = 4 << 20

  init(url: URL, token: String, timeout: Duration) throws {
    guard ["http", "https"].contains(url.scheme?.lowercased()), url.host?.isEmpty == false,
      url.user == nil, url.query == nil, url.fragment == nil
    else {
      throw ScralignError(
        .input, "url: must be http:// or https:// and a host, with no user, query or fragment")
    }
    let token = token.trimmingCharacters(in: .whitespacesAndNewlines)
    guard !token.isEmpty, token.utf8.allSatisfy({ 33...126 ~= $0 }) else {
      throw ScralignError(.input, "token: must be printable ASCII without spaces")
    }
    address = String(url.absoluteString.reversed().drop { $0 == "/" }.reversed())
    self.token = token
    self.timeout = timeout
  }

  func get(_ path: String, timeout: Duration?) async throws -> Answer {
    try await exchange(request(path, headers: [:], timeout: timeout))
  }

  func post(_ path: String, json: Data, headers: [String: String]) async throws -> Answer {
    var request = try request(path, headers: headers)
    request.httpMethod = "POST"
    request.httpBody = json
    request.setValue("application/json", forHTTPHeaderField: "Content-Type")
    return try await exchange(request)
  }

  /// Passes on each piece of a successful answer as it arrives.
  func download(
    _ path: String, headers: [String: String], receive: (Transport.Head, Data) throws -> Void
  ) async throws {
    let answer = try await exchange(request(path, headers: headers)) { head, piece in
      guard 200..<300 ~= head.status else { return false }
      try receive(head, piece)
      return true
    }
    guard 200..<300 ~= answer.status else { throw answer.refusal }
  }

  private func request(_ path: String, headers: [String: String], timeout: Duration? = nil) throws
    -> URLRequest
  {
    guard let url = URL(string: address + path) else {
      throw ScralignError(.input, "\(address)\(path) is not a URL")
    }
    var request = URLRequest(url: url)
    request.allHTTPHeaderFields = headers
    request.setValue("Bearer \(token)", forHTTPHeaderField: "Authorization")
    // URLSession on Linux rounds down to whole seconds.
    request.timeoutInterval = ((timeout ?? self.timeout) / .seconds(1)).rounded(.up)
    return request
  }

  /// The answer's body is the pieces that `take` leaves.
  private func exchange(
    _ request: URLRequest, take: (Transport.Head, Data) throws -> Bool = { _, _ in false }
  ) async throws -> Answer {
    let (task, pieces) = Transport.start(request)
    defer { task.cancel() }
    var answer = Answer()
    do {
      for try await (head, piece) in pieces {
        answer.status = head.status
        if try !take(head, piece) { answer.body += piece }
        guard answer.body.count <= Self.maxAnswerBytes else {
          throw Answer(status: head.status).refusal
        }
      }
    } catch let error where !(error is ScralignError) {
      throw ScralignError(
        .unreachable, "the service at \(address) did not answer: \(error.localizedDescription)")
    }
    try Task.checkCancellation()
    return answer
  }
}
