import BackendWire
import Cryptography
import ThumblatchModel

/// Someone who may sign in to the web page. They have nothing to do with accounts.
public struct Administrator: Sendable {
  /// Whether they may do without a passkey. Whoever has one must always show it.
  public enum PasskeyRule: String, Keyword {
    case optional, required
  }

  let id: String
  public let name: String
  var password: PasswordHash
  public let added: Moment
  public internal(set) var passkeyRule: PasskeyRule
  public internal(set) var passkeys: [Passkey] = []
  /// The ids of the only sites that they may see. Nil for the whole fleet.
  public internal(set) var sites: Set<String>?

  /// Until they have added one, the page shows them nothing else.
  var lacksPasskey: Bool { passkeyRule == .required && passkeys.isEmpty }
}

/// A WebAuthn credential that an administrator shows after their password.
public struct Passkey: Sendable {
  let credential: CredentialRecord
  public let name: String
  /// Where the page was open when the passkey was added. It works nowhere else.
  public let origin: String
  public let added: Moment
  public let used: Moment?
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

  /// The same for the page. It runs first in each transaction, refuses what the administrator may not do, and
  /// gives the entry to log.
  @TaskLocal static var admitting: (@Sendable (Store) throws -> AdminAction)?

  let id: String
  public let time: Moment
  /// An administrator's name, or for a command the Unix user's.
  public let actor: String
  public let via: Way
  /// A command's words, such as "device revoke".
  public let action: String
  public let subject: String
  public let details: String
  /// For a failed sign-in, how many the entry stands for.
  public internal(set) var attempts: Int64?
  /// The id of the one site that it concerns, whose administrators may therefore read it.
  var site: String?
}

extension AdminAction {
  /// None of `details` may be a secret.
  public init(_ action: String, on subject: String, details: [(String, String)], by actor: String, via: Way) {
    self.init(
      id: newID(), time: .now, actor: actor, via: via, action: action, subject: subject.trimmed,
      details: details.map { "\($0)=\($1)" }.joined(separator: ", "))
  }

  /// What an administrator does on the page.
  init(
    _ action: String, on subject: String = "", details: [(String, String)] = [],
    by administrator: Administrator
  ) {
    self.init(action, on: subject, details: details, by: administrator.name, via: .page)
  }
}

extension Moment: Encodable {
  public func encode(to encoder: any Encoder) throws { try timestamp.encode(to: encoder) }
}
