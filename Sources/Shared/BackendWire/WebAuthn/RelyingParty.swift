import Cryptography
import ThumblatchModel

/// What a verifier demands of every ceremony. The defaults are the strict ones.
public struct RelyingParty: Sendable {
  /// Whether a ceremony may run inside a page of another origin.
  public enum Embedding: Sendable {
    case refused
    /// Clients that name the outer page must name one of these.
    case allowed(topOrigins: Set<String>)
  }

  public let id: String
  public let origin: String
  public let requiresUserVerification: Bool
  public let embedding: Embedding

  public init(
    id: String, origin: String, requiresUserVerification: Bool = true, embedding: Embedding = .refused
  ) {
    self.id = id
    self.origin = origin
    self.requiresUserVerification = requiresUserVerification
    self.embedding = embedding
  }

  func check(_ client: ClientData, type: String, challenge: Bytes) throws(WebAuthnError) {
    guard client.type == type else { throw .wrongType(expected: type) }
    guard client.challenge == challenge else { throw .wrongChallenge }
    guard client.origin == origin else { throw .wrongOrigin(client.origin) }
    guard client.crossOrigin || client.topOrigin != nil else { return }
    guard case .allowed(let topOrigins) = embedding, client.crossOrigin,
      client.topOrigin.map(topOrigins.contains) ?? true
    else { throw .crossOrigin }
  }

  func check(_ data: AuthenticatorData) throws(WebAuthnError) {
    guard data.rpIDHash == sha256(Bytes(id.utf8)) else { throw .wrongRelyingParty }
    guard data.flags.contains(.userPresent) else { throw .userNotPresent }
    guard data.flags.contains(.userVerified) || !requiresUserVerification else { throw .userNotVerified }
    guard data.flags.contains(.backupEligible) || !data.flags.contains(.backedUp) else {
      throw .inconsistentBackupFlags
    }
  }
}

/// What a verifier remembers of a credential between ceremonies.
public struct CredentialRecord: Equatable, Sendable {
  public let id: Bytes
  public let publicKey: PublicKey
  public let counter: UInt32
  public let isBackupEligible: Bool

  public init(id: Bytes, publicKey: PublicKey, counter: UInt32, isBackupEligible: Bool) {
    self.id = id
    self.publicKey = publicKey
    self.counter = counter
    self.isBackupEligible = isBackupEligible
  }
}

/// The id that a request names twice.
func namedCredential(type: String, id: Base64URL, rawId: Base64URL) throws(WebAuthnError) -> Bytes {
  guard type == "public-key" else { throw .malformed("credential's type", problem: "is not public-key") }
  guard id == rawId else { throw .malformed("credential's id", problem: "differs from its rawId") }
  return id.bytes
}
