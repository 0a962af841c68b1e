import Glibc
import ThumblatchModel

public struct HTTPRequest: Sendable {
  public enum Method: Sendable {
    case get
    case post(Secret)
    case put(Secret)
    case delete
  }

  public var method: Method
  public var url: String
  /// Any value may be a token.
  public var headers: [String: Secret]
  public var route: HTTPRoute
  /// From the name lookup to the reply's last byte. In a stream, the longest silence.
  public var timeLimit: Duration

  public init(
    _ method: Method, url: String, headers: [String: Secret] = [:], route: HTTPRoute = HTTPRoute(),
    timeLimit: Duration
  ) {
    self.method = method
    self.url = url
    self.headers = headers
    self.route = route
    self.timeLimit = timeLimit
  }
}

/// How a server is reached and recognised. Nothing here can switch the certificate checks off.
public struct HTTPRoute: Sendable {
  /// A PEM file of the authorities to trust in place of the system's.
  public var caFile: String?
  /// SHA-256 digests of public keys. If there are any, the server's must be among them as well.
  public var pins: [Bytes]
  /// A URL, through which https goes. Without one the connection is direct, whatever the environment says.
  public var proxy: Secret?
  /// The hosts and domains that are reached without the proxy.
  public var noProxy: [String]

  public init(caFile: String? = nil, pins: [Bytes] = [], proxy: Secret? = nil, noProxy: [String] = []) {
    self.caFile = caFile
    self.pins = pins
    self.proxy = proxy
    self.noProxy = noProxy
  }

  /// Follows `https_proxy` and `no_proxy`, in either letter case.
  public static var fromEnvironment: HTTPRoute {
    func variable(_ name: String) -> String? {
      (getenv(name) ?? getenv(name.uppercased())).map { String(cString: $0) }
    }
    return HTTPRoute(
      proxy: variable("https_proxy").map(Secret.init(text:)),
      noProxy: variable("no_proxy")?.split(separator: ",").map(\.trimmed) ?? [])
  }
}

/// A complete reply, of any status.
public struct HTTPResponse: Sendable {
  public let status: Int
  /// By name in lower case. Of a repeated header, the last, but all of `WWW-Authenticate`.
  public let headers: [String: String]
  /// Each `Set-Cookie` header.
  public let cookies: [String]
  public let body: Bytes

  private static let longestRetryAfter: Int64 = 86_400

  public init(status: Int, headers: [String: String] = [:], cookies: [String] = [], body: Bytes) {
    self.cookies = cookies
    self.status = status
    self.headers = headers
    self.body = body
  }

  /// The server's clock, in Unix seconds.
  public var date: Int64? { headers["date"].flatMap(Libcurl.unixSeconds) }

  /// At most a day. A date counts from the server's clock, because ours may be wrong.
  public var retryAfter: Duration? {
    guard let text = headers["retry-after"] else { return nil }
    var seconds: Int64? = Int64(text)
    if seconds == nil, let then = Libcurl.unixSeconds(text), let date { seconds = then - date }
    return seconds.map { .seconds(min(max($0, 0), Self.longestRetryAfter)) }
  }
}

/// A request that got no complete reply.
public struct HTTPFailure: Error, Sendable {
  public let error: ThumblatchError
  /// False only when it is certain that no byte of the request left this device.
  public let mayHaveBeenSent: Bool
  /// The proxy refused the tunnel, and may yet take its password by the Basic scheme.
  var suggestsBasic: Bool = false
}
