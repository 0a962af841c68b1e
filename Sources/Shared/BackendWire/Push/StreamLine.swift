import Cryptography
import ThumblatchModel

/// One line of ntfy's JSON stream.
public struct StreamLine: Codable, Equatable, Sendable {
  public enum Event: String, Sendable {
    case open, keepalive, message
  }

  /// What `since` takes.
  public let id: String
  /// Unix seconds, like `expires`.
  public let time: Int64?
  public let expires: Int64?
  /// An `Event`, or one of ntfy's others.
  public let event: String
  public let topic: String?
  public let message: String?
  /// "base64" if the body was not UTF-8.
  public let encoding: String?

  public init(
    _ event: Event, id: String, topic: String, time: Int64, expires: Int64? = nil, body: Bytes? = nil
  ) {
    let text: String? = body.flatMap { String(validating: $0, as: UTF8.self) }
    self.id = id
    self.time = time
    self.expires = expires
    self.event = event.rawValue
    self.topic = topic
    message = text ?? body?.base64
    encoding = body != nil && text == nil ? "base64" : nil
  }

  /// What was published. Nil for any other event.
  public var body: Bytes? {
    guard event == Event.message.rawValue, let message else { return nil }
    return encoding == "base64" ? Bytes(base64: message) : Bytes(message.utf8)
  }

  /// Nil unless a push of ours was published.
  public var payload: PushPayload? { body.flatMap { try? JSON.decode(from: $0) } }
}

/// The name of one stream. Knowing it is all that it takes to read it or to publish to it.
public struct PushTopic: Hashable, Sendable {
  /// Where thumblatch-backend serves its own stream.
  public static let ownPath: String = "/api/v1/push"

  public let name: String

  /// Nil unless it is 1 to 64 letters, digits, `-` or `_`.
  public init?(_ name: String) {
    guard name.isPlainName(limit: 64) else { return nil }
    self.name = name
  }

  /// A new topic that cannot be guessed.
  public init() { name = "up" + randomBytes(16).base64URL }

  /// The start of the name, which has 72 random bits. ntfy takes a topic for UnifiedPush's only if it has 14 characters.
  public var shortened: PushTopic { PushTopic(String(name.prefix(14))) ?? self }

  /// Where to publish, for a push base with no slash at its end.
  public func address(at base: String) -> String { "\(base)/\(name)?up=1" }
}

extension String {
  /// Whether it stands unchanged in a path or a header: 1 to `limit` ASCII letters, digits, `-` or `_`.
  public func isPlainName(limit: Int) -> Bool {
    (1...limit).contains(utf8.count)
      && allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-" || $0 == "_") }
  }
}
