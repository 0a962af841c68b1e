import EventLoop
import ThumblatchModel

/// HTTP and HTTPS on the service loop.
///
/// Each request has a connection of its own and is sent at most once. libcurl is loaded for the first
/// request, and between requests there is no socket, timer or thread.
@ServiceActor
public final class HTTPClient {
  public init() {}

  /// Follows no redirect. Cancelling the task aborts the request with `cancelled`.
  ///
  /// With `onLine`, the body of a 200 goes there line by line as it comes, and the call returns when the
  /// server ends it. The limit on a reply's size then holds for each line.
  public func send(_ request: HTTPRequest, onLine: (@ServiceActor (Bytes) -> Void)? = nil)
    async throws(HTTPFailure) -> HTTPResponse
  {
    do {
      return try await send(request, proxySchemes: .withPassword, onLine: onLine)
    } catch  where error.suggestsBasic {
      // There was no tunnel, so the server has seen nothing of the request.
      return try await send(request, proxySchemes: .basic, onLine: onLine)
    }
  }

  private func send(
    _ request: HTTPRequest, proxySchemes: EasyHandle.ProxySchemes, onLine: (@ServiceActor (Bytes) -> Void)?
  ) async throws(HTTPFailure) -> HTTPResponse {
    let transfer: Transfer
    do {
      try await Libcurl.load()
      guard !Task.isCancelled else { throw ThumblatchError.requestCancelled }
      transfer = try Transfer(request, proxySchemes: proxySchemes, onLine: onLine)
    } catch {
      throw HTTPFailure(
        error: error as? ThumblatchError ?? ThumblatchError(.internal, "The request cannot start: \(error)."),
        mayHaveBeenSent: false)
    }
    let outcome: Transfer.Outcome = await withTaskCancellationHandler {
      await transfer.run()
    } onCancel: {
      ServiceActor.spawn { transfer.abort(.requestCancelled) }
    }
    return try outcome.get()
  }
}
