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

extension Dialect {
  /// For a logout call that takes an access token. After a lock or a restart the device has none, and gets one.
  func signOut(
    _ login: KeptLogin, access: Secret?,
    by end: @ServiceActor (_ refresh: Secret, _ access: Secret) async throws -> Void
  ) async throws {
    do {
      if let access { return try await end(login.refresh, access) }
    } catch is AccessTokenRefused {}
    do {
      let last: Tokens = try await refresh(login)
      try await end(last.refresh, last.access)
    } catch let error as ThumblatchError where error.code == .signInRequired {
      // The server had already ended it.
    }
  }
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

  private static let longestList: Int = 1000

  static func checkCount(_ count: Int) throws(ThumblatchError) {
    guard count <= longestList else {
      throw ThumblatchError(.tooLarge, "The server lists \(count) devices, and the limit is \(longestList).")
    }
  }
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
