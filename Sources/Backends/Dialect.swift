import Cryptography
import EventLoop
import ThumblatchModel

/// What the agent needs of any backend to keep a login alive. A dialect's client never repeats a request
/// that may have taken effect.
///
/// Calls throw `ThumblatchError`, and those that take an access token also `AccessTokenRefused`.
@ServiceActor
public protocol Dialect: AnyObject, Sendable {
  var connection: Connection { get }

  /// Throws `sign_in_required` only when the server itself refuses the token. It must not be cancelled,
  /// since the server may already have replaced the token.
  func refresh(_ login: KeptLogin) async throws -> Tokens
  func signOut(_ login: KeptLogin, access: Secret?) async throws
}

/// A dialect whose server keeps a list of an account's keys.
@ServiceActor
public protocol KeyDirectory: Dialect {
  func registeredKeys(access: Secret) async throws -> [RegisteredKey]
  func removeKey(_ id: String, access: Secret) async throws
}

/// The texts are the server's, and have not been checked.
public struct RegisteredKey: Sendable {
  public let id: String
  public let name: String?
  public let isActive: Bool
  public let created: String?
}

/// What the vault keeps of a login.
public struct KeptLogin: Sendable {
  public let refresh: Secret
  public let notes: [String: String]
  public let signer: ProofSigner?

  public init(refresh: Secret, notes: [String: String] = [:], signer: ProofSigner? = nil) {
    (self.refresh, self.notes, self.signer) = (refresh, notes, signer)
  }
}

/// The key that a login's tokens are bound to.
public struct ProofSigner: Sendable {
  public let publicKey: PublicKey
  /// Takes a SHA-256 digest, and gives `r ‖ s`.
  public let sign: @ServiceActor (Bytes) async throws -> Bytes

  public init(publicKey: PublicKey, sign: @escaping @ServiceActor (Bytes) async throws -> Bytes) {
    (self.publicKey, self.sign) = (publicKey, sign)
  }
}
