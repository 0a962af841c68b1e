import Cryptography
import ThumblatchModel

/// What a confirmation's challenge commits to, and so all that may be shown of it.
public struct ActionBinding: Encodable, Equatable, Sendable {
  public let confirmationId: String
  public let actionType: String
  public let actionPayload: [String: JSONValue]
  /// RFC 3339.
  public let expiresAt: String

  public init(
    confirmationId: String, actionType: String, actionPayload: [String: JSONValue], expiresAt: String
  ) {
    self.confirmationId = confirmationId
    self.actionType = actionType
    self.actionPayload = actionPayload
    self.expiresAt = expiresAt
  }

  public init(text: String) throws(JSONError) {
    let members: [String: JSONValue] = try JSONValue.members(of: JSONText(Bytes(text.utf8)))
    self.init(
      confirmationId: try members.string("confirmationId"), actionType: try members.string("actionType"),
      actionPayload: try members.object("actionPayload"), expiresAt: try members.string("expiresAt"))
  }

  /// The `binding` member. Its bytes are hashed as they are sent, and never written again.
  public func text() throws -> String { try JSON.text(self) }
}

/// Challenges that say what they are for: `tl1.PURPOSE.NONCE`, and for a confirmation `.HASH` of its binding.
public enum BoundChallenge {
  static let prefix: String = "tl1"
  static let nonceBytes: Int = 32

  public static func register() -> String { start("register") }
  public static func login() -> String { start("login") }
  public static func confirm(binding: String) -> String { "\(start("confirm")).\(hash(of: binding))" }

  static func hash(of binding: String) -> String { sha256(Bytes(binding.utf8)).base64URL }

  private static func start(_ purpose: String) -> String {
    "\(prefix).\(purpose).\(randomBytes(nonceBytes).base64URL)"
  }
}

/// A server's challenge that is fit to sign for one purpose. Only the check makes one.
public struct CheckedChallenge: Sendable {
  public enum Purpose: Sendable {
    case register, login
    /// The id that was asked for, and the `binding` member that came with the challenge.
    case confirm(id: String, binding: String?)

    fileprivate var word: String {
      switch self {
      case .register: "register"
      case .login: "login"
      case .confirm: "confirm"
      }
    }
  }

  private static let longestBytes: Int = 1024

  /// What the key signs with ECDSA and SHA-256.
  public let message: Bytes
  /// Nil unless this is a bound confirmation.
  public let binding: ActionBinding?

  /// Throws `invalid_challenge`. An opaque challenge passes unless `requiresBinding`.
  public init(_ challenge: String, for purpose: Purpose, form: SignedForm, requiresBinding: Bool)
    throws(ThumblatchError)
  {
    guard let content = form.content(of: challenge) else {
      throw Self.refusal("is not base64. Check the backend's signed_bytes")
    }
    guard (1...Self.longestBytes).contains(content.count) else {
      throw Self.refusal("is empty or longer than \(Self.longestBytes) bytes")
    }
    message = form.message(for: content)
    // By bytes, so that a combining mark cannot hide a dot.
    let parts: [String] = content.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
      .map { String(decoding: $0, as: UTF8.self) }
    guard parts.count > 1, parts[0] == BoundChallenge.prefix else {
      guard !requiresBinding else {
        throw Self.refusal("does not say what it is for, and the backend's require_binding is on")
      }
      binding = nil
      return
    }
    guard parts[1] == purpose.word else {
      throw Self.refusal("is for \(parts[1].quoted), and not for \(purpose.word.quoted)")
    }
    guard parts.count > 2, Bytes(base64: parts[2])?.count == BoundChallenge.nonceBytes else {
      throw Self.refusal("is malformed")
    }
    if case .confirm(let id, let text) = purpose {
      guard parts.count == 4 else { throw Self.refusal("is malformed") }
      binding = try Self.binding(text, hash: parts[3], id: id)
    } else {
      guard parts.count == 3 else { throw Self.refusal("is malformed") }
      binding = nil
    }
  }

  private static func binding(_ text: String?, hash: String, id: String) throws(ThumblatchError)
    -> ActionBinding
  {
    guard let text, BoundChallenge.hash(of: text) == hash else {
      throw refusal("does not match the action that came with it")
    }
    let binding: ActionBinding
    do {
      binding = try ActionBinding(text: text)
    } catch {
      throw refusal("has a binding that \(error)")
    }
    guard binding.confirmationId == id else { throw refusal("belongs to another confirmation") }
    return binding
  }

  private static func refusal(_ cause: String) -> ThumblatchError {
    ThumblatchError(.invalidChallenge, "The server's challenge \(cause).", action: .callTechnician)
  }
}
