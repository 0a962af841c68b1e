import Cryptography
import ThumblatchModel

public enum AnchorKind: String, Keyword {
  case tpm, file

  /// What a device with this anchor is not protected against.
  public var lacks: String? {
    switch self {
    case .tpm: nil
    case .file:
      "Keys are kept in files. Whoever copies the state folder has them, and putting that copy back revives revoked keys."
    }
  }
}

/// The vault key is kept twice, because a power cut may destroy the slot that is being written.
enum Slot: String, CaseIterable {
  case a, b
}

/// Holds the little that the database must not: the fixed root secret, the current vault key, and the
/// means to use private keys.
protocol Anchor: AnyObject {
  var kind: AnchorKind { get }

  /// Makes a new root secret and two empty slots.
  func provision() throws
  /// Destroys the root secret and the slots. It does nothing where there are none.
  func erase() throws

  func root() throws -> Secret
  /// Nil only for a slot that is empty or was torn by a power cut.
  func read(_ slot: Slot) throws -> Secret?
  func write(_ key: Secret, to slot: Slot) throws

  /// A new P-256 key. The blob is of no use without this anchor and the password.
  func createKey(for use: KeyUse, password: Secret) throws -> StoredKey
  func loadKey(_ blob: Bytes, password: Secret) throws -> any LoadedKey
}

struct StoredKey: Sendable {
  let blob: Bytes
  let publicKey: PublicKey
}

/// A private key that is ready for use.
protocol LoadedKey {
  /// A DER signature of a SHA-256 digest.
  func sign(digest: Bytes) throws -> Bytes
  func sharedSecret(with peer: PublicKey) throws -> Secret
}
