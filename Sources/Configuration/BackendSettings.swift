import ThumblatchModel

/// One `[backend NAME]` section.
public struct BackendSettings: Sendable, Equatable {
  public enum Dialect: String, Keyword {
    case webauthn
  }

  public var name: String
  public var dialect: Dialect
  /// With the base path, and without a slash at the end.
  public var url: String
  public var rpID: String
  public var origin: String
  /// The server never repeats a payment that has the same key.
  public var idempotent: Bool = false
  public var approvalProof: ProofKind = .fingerOrPIN
  /// The Unix users who may use the logins; nil is every caller.
  public var users: Set<UInt32>?
  public var payeeMember: String = "recipientPhone"
}
