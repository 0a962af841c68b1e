import Cryptography
import FoundationEssentials
import HTTP
import ThumblatchModel

/// An address to which each event of the feed is posted, in order, in the format of Standard Webhooks.
public struct Webhook: Sendable {
  private static let longestPause: Int64 = 300
  static let timeLimit: Duration = .seconds(15)

  public let name: String
  public internal(set) var url: String
  let key: Secret
  public let added: Moment
  /// That of the last event which it has taken.
  var position: Int64
  /// The tries that have failed since then, and why the last one did.
  public internal(set) var failures: Int64 = 0
  public internal(set) var problem: String?
  /// Nothing is sent before this, because a try has failed or a replica is at work.
  var due: Moment
  /// A random name for that replica's turn.
  var claim: String?

  /// In the form that the standard's libraries take.
  public var secret: String { "whsec_\(key.bytes.base64)" }

  func request(for event: FeedEvent, at now: Moment) throws -> HTTPRequest {
    let body: Bytes = try JSON.encode(event)
    let signature: Bytes = hmacSHA256(key: key, Bytes("\(event.id).\(now.unixSeconds).".utf8) + body)
    let headers: [String: String] = [
      "Content-Type": "application/json", "webhook-id": event.id,
      "webhook-timestamp": String(now.unixSeconds),
      "webhook-signature": "v1,\(signature.base64)",
    ]
    return HTTPRequest(
      .post(Secret(body)), url: url, headers: headers.mapValues(Secret.init(text:)), route: .fromEnvironment,
      timeLimit: Self.timeLimit)
  }

  mutating func noteTaken(_ event: FeedEvent) {
    (position, failures, problem) = (event.cursor.position, 0, nil)
  }

  /// The wait doubles from a second. The receiver may ask for a longer one, up to the longest.
  mutating func noteFailure(_ cause: String, retryAfter: Duration?, at now: Moment) {
    let pause: Duration = max(.seconds(Int64(1) << min(max(failures, 0), 16)), retryAfter ?? .zero)
    (failures, problem, due) = (failures + 1, cause, now + min(pause, .seconds(Self.longestPause)))
  }

  /// Events hold people's names and payments, so they leave this machine only over TLS.
  static func checked(url text: String) throws(ThumblatchError) -> String {
    let url: String = text.trimmed
    guard url.utf8.count <= 2048, url.isVisibleASCII, !url.contains("\\"),
      let parts = URLComponents(string: url), let host = parts.percentEncodedHost?.lowercased(),
      !host.isEmpty,
      parts.user == nil, parts.password == nil, parts.fragment == nil, (1...65_535).contains(parts.port ?? 1),
      parts.scheme == "https"
        || (parts.scheme == "http" && ["localhost", "127.0.0.1", "[::1]"].contains(host))
    else {
      throw ThumblatchError(
        .invalidRequest,
        "A webhook's URL must begin with https://, or with http:// for localhost, 127.0.0.1 or [::1]. It cannot have "
          + "a user, a password or a fragment.")
    }
    return url
  }
}
