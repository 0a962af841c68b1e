import ThumblatchModel

public struct Request: Sendable {
  public let method: String
  /// With its percent escapes decoded, and without the query.
  public let path: String
  public let query: [String: String]
  /// By name in lower case. The values of a repeated header are joined with commas.
  public let headers: [String: String]
  /// The IP address at the other end of the connection.
  public let peer: String
  public internal(set) var body: Bytes = []

  public func cookie(_ name: String) -> String? {
    (headers["cookie"] ?? "").split { $0 == ";" || $0 == "," }.map(\.trimmed)
      .first { $0.hasPrefix("\(name)=") }.map { String($0.dropFirst(name.count + 1)) }
  }
}

public struct Response: Sendable {
  public let status: Int
  public let headers: [String: String]
  public let body: Bytes
  /// Takes the place of `body`. The connection closes after it.
  public let stream: ResponseStream?
  /// The value of each Set-Cookie header.
  public var cookies: [String] = []

  public init(status: Int, headers: [String: String], body: Bytes = [], stream: ResponseStream? = nil) {
    self.status = status
    self.headers = headers
    self.body = body
    self.stream = stream
  }
}

/// Why the server answers a request without handing it on.
public enum Rejection: Sendable {
  case bodyTooLarge(limit: Int)
  case stopping
}

public protocol Service: Sendable {
  /// Runs on a worker thread, several at a time, and may block.
  func answer(_ request: Request) -> Response
  /// Runs on the network thread, and must not block.
  func answer(_ rejection: Rejection) -> Response
}
