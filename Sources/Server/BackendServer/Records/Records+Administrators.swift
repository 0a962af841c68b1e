import Cryptography
import ThumblatchModel

/// Someone who may sign in to the web page. They have nothing to do with accounts.
public struct Administrator: Sendable {
  let id: String
  public let name: String
  var password: PasswordHash
  public let added: Moment
}

struct AdminSession {
  let hash: TokenHash
  let administrator: String
  let opened: Moment
  var used: Moment
}

/// Something that an administrator does, on the page or by a command.
public struct AdminAction: Encodable, Sendable {
  public enum Way: String, Keyword {
    case page, command
  }

  /// While this is set, each transaction also logs it. So a change and its log entry are committed together.
  @TaskLocal public static var current: AdminAction?

  let id: String
  public let time: Moment
  /// An administrator's name, or for a command the Unix user's.
  public let actor: String
  public let via: Way
  /// A command's words, such as "device revoke".
  public let action: String
  public let subject: String
  public let details: String
}

extension AdminAction {
  /// None of `details` may be a secret.
  public init(_ action: String, on subject: String, details: [(String, String)], by actor: String, via: Way) {
    self.init(
      id: newID(), time: .now, actor: actor, via: via, action: action, subject: subject.trimmed,
      details: details.map { "\($0)=\($1)" }.joined(separator: ", "))
  }
}

extension Moment: Encodable {
  public func encode(to encoder: any Encoder) throws { try timestamp.encode(to: encoder) }
}
