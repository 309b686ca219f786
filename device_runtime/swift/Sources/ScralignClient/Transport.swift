import Foundation
import Scralign

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// URLSession's answers as streams. Its `data` keeps nothing of a broken download, and on Linux it
/// has no `bytes` and ignores a task's own delegate.
final class Transport: NSObject, URLSessionDataDelegate {
  typealias Head = (status: Int32, contentType: String, etag: String)
  typealias Pieces = AsyncThrowingStream<(Head, Data), any Error>

  private static let streams = Locked([Int: Pieces.Continuation]())

  private static let session: URLSession = {
    let configuration = URLSessionConfiguration.ephemeral
    configuration.urlCache = nil
    configuration.httpCookieStorage = nil
    return URLSession(configuration: configuration, delegate: Transport(), delegateQueue: nil)
  }()

  static func start(_ request: URLRequest) -> (URLSessionTask, Pieces) {
    let (pieces, continuation) = Pieces.makeStream()
    let task = session.dataTask(with: request)
    streams.withLock { $0[task.taskIdentifier] = continuation }
    task.resume()
    return (task, pieces)
  }

  func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
    pass(data, of: dataTask.response, from: dataTask)
  }

  func urlSession(
    _ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?
  ) {
    end(task, response: task.response, error: error)
  }

  /// The token is for the service's own address alone.
  func urlSession(
    _ session: URLSession, task: URLSessionTask,
    willPerformHTTPRedirection response: HTTPURLResponse,
    newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
  ) {
    end(task, response: response, error: nil)
    // The stream's reader cancels the task, and on Linux an answer that follows that is a crash.
    #if !canImport(FoundationNetworking)
      completionHandler(nil)
    #endif
  }

  private func pass(_ bytes: Data, of response: URLResponse?, from task: URLSessionTask) {
    guard let response = response as? HTTPURLResponse else { return }
    let header = { response.value(forHTTPHeaderField: $0) ?? "" }
    let head = (Int32(clamping: response.statusCode), header("Content-Type"), header("ETag"))
    Self.streams.withLock { $0[task.taskIdentifier] }?.yield((head, bytes))
  }

  private func end(_ task: URLSessionTask, response: URLResponse?, error: (any Error)?) {
    // An answer without a body has a status too.
    pass(Data(), of: response, from: task)
    Self.streams.withLock { $0.removeValue(forKey: task.taskIdentifier) }?.finish(throwing: error)
  }
}
