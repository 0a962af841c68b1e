import Cryptography
import ThumblatchModel

extension Envelope {
  /// What an approval adds when no server takes part in it.
  public struct Offline: Codable, Equatable, Sendable {
    /// The `receiptKeyName` of the one backend that may settle it.
    public var backend: String
    /// The `Receipt.hash` of the device's last offline approval for that backend, or "" for the first.
    public var previous: String
    /// The sensitive fields, which are not in `fields`, encrypted to the backend's key.
    public var sealed: Base64URL?
  }

  /// Stands where a server's challenge would.
  public var offlineChallenge: Bytes { sha256(Bytes(framing: ["thumblatch/v1/offline", id])) }

  /// Makes it an offline approval's, and encrypts those of its fields that are named in `sensitive`.
  public mutating func takeOffline(
    for backend: PublicKey, after previous: String, sealing sensitive: Set<String>
  )
    throws
  {
    try seal(sensitive, to: backend)
    offline = Offline(backend: backend.receiptKeyName, previous: previous, sealed: sealed)
    (sealed, screened) = (nil, nil)
  }
}

extension PublicKey {
  /// How an offline envelope names a backend: the SHA-256, in hex, of its key's SubjectPublicKeyInfo.
  public var receiptKeyName: String { sha256(der).hex }
}
