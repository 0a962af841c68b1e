import BackendWire
import Configuration
import EventLoop
import HTTP
import ThumblatchModel

/// A subscription to one topic of an ntfy stream. It keeps its place from one connection to the next.
@ServiceActor
public final class PushStream {
  public enum News: Sendable {
    case opened
    case push(PushPayload)
  }

  /// Servers send a keepalive every 45 seconds.
  private static let longestSilence: Duration = .seconds(100)
  private static let longestLineBytes: Int = 32 << 10
  private static let idsKept: Int = 256

  private let connection: Connection
  private let base: String
  /// Where the next connection starts. The first one looks back far enough to cover a restart.
  private var since: String = "15m"
  private var seen: [String] = []

  public init(_ connection: Connection, base: String) { (self.connection, self.base) = (connection, base) }

  /// Holds one connection for as long as it lasts, and returns why it ended.
  public func follow(_ topic: PushTopic, onNews: @escaping @ServiceActor (News) -> Void) async
    -> ThumblatchError
  {
    let settings: BackendSettings = connection.settings
    var request: HTTPRequest = connection.request(.get, to: "\(base)/\(topic.name)/json?since=\(since)")
    request.headers["Authorization"] = settings.pushToken.map(Secret.bearer)
    request.timeLimit = Self.longestSilence
    if !settings.sharesOrigin(with: base) { request.route.pins = [] }
    do {
      let response: HTTPResponse = try await connection.http.send(request) { @ServiceActor [self] line in
        if let news = read(line) { onNews(news) }
      }
      guard response.status != 200 else {
        return ThumblatchError(.networkError, "The server ended the stream.")
      }
      let hint: String =
        [401, 403].contains(response.status) ? "push_token" : "push_url"
      return ThumblatchError(
        .serverError, "The server answered with status \(response.status). If that goes on, check \(hint).",
        retryAfter: response.retryAfter)
    } catch {
      return error.error
    }
  }

  private func read(_ bytes: Bytes) -> News? {
    guard bytes.count <= Self.longestLineBytes, let line = try? JSON.decode(StreamLine.self, from: bytes)
    else {
      return nil
    }
    switch StreamLine.Event(rawValue: line.event) {
    case .open: return .opened
    case .keepalive:
      // The backlog has come by now, so nothing before this time is missing.
      if seen.isEmpty, let time = line.time, time > 0 { since = String(time) }
      return nil
    case .message:
      guard line.id.isPlainName(limit: 64), !seen.contains(line.id) else { return nil }
      seen = seen.suffix(Self.idsKept - 1) + [line.id]
      since = line.id
      return line.payload.map(News.push)
    case nil: return nil
    }
  }
}
