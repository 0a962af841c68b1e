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

  /// It names its envelope, so that it is of no use in another.
  private struct Sealed: Codable {
    let id: String
    let fields: [String: String]
  }

  /// Stands where a server's challenge would.
  public var offlineChallenge: Bytes { sha256(Bytes(framing: ["thumblatch/v1/offline", id])) }

  /// Makes it an offline approval's, and encrypts those of its fields that are named in `sensitive`.
  public mutating func takeOffline(
    for backend: PublicKey, after previous: String, sealing sensitive: Set<String>
  )
    throws
  {
    let hidden: [String: String] = fields.filter { sensitive.contains($0.key) }
    var sealed: Base64URL?
    if !hidden.isEmpty {
      let plain: Bytes = try JSON.encode(Sealed(id: id, fields: hidden))
      sealed = Base64URL(try ECIES.encrypt(plain, to: backend, variableIV: true))
    }
    fields = fields.filter { hidden[$0.key] == nil }
    offline = Offline(backend: backend.receiptKeyName, previous: previous, sealed: sealed)
  }

  /// The open and the sealed fields together. Nil if the sealed ones are not for this key and envelope.
  public func allFields(openedWith key: PrivateKey) -> [String: String]? {
    guard let sealed = offline?.sealed else { return fields }
    guard let message = ECIES.Message(parsing: sealed.bytes),
      let shared = try? key.sharedSecret(with: message.ephemeral),
      let plain = message.open(sharedSecret: shared, variableIV: true),
      let opened = try? JSON.decode(Sealed.self, from: plain), opened.id == id,
      opened.fields.keys.allSatisfy({ fields[$0] == nil })
    else { return nil }
    return fields.merging(opened.fields) { open, _ in open }
  }
}

extension PublicKey {
  /// How an offline envelope names a backend: the SHA-256, in hex, of its key's SubjectPublicKeyInfo.
  public var receiptKeyName: String { sha256(der).hex }
}
