import Cryptography
import ThumblatchModel

/// Sensitive fields are signed like the others, but only the backend can read them.
extension Envelope {
  /// It names its envelope, so that it is of no use in another.
  private struct Sealed: Codable {
    let id: String
    let fields: [String: String]
  }

  public var hasSealedFields: Bool { sealed != nil || offline?.sealed != nil }

  /// The open fields that may be sensitive. Nothing marks those in an online approval by a device before 0.3.0, or by one
  /// that was offered no key, so all count unless the envelope shows that its device has sorted them.
  public var doubtfulFields: [String] {
    guard offline == nil, sealed == nil, screened != true else { return [] }
    return fields.keys.filter { action != Self.refundAction || $0 != Self.refundedField }
  }

  /// It is for showing, since it is no longer what was signed.
  public var hidingDoubtfulFields: Envelope {
    var shown: Envelope = self
    for name in doubtfulFields { shown.fields[name] = "[hidden]" }
    return shown
  }

  /// Takes the fields that `sensitive` names out of `fields`, and encrypts them to the backend's receipt key.
  public mutating func seal(_ sensitive: Set<String>, to backend: PublicKey) throws {
    let hidden: [String: String] = fields.filter { sensitive.contains($0.key) }
    guard !hidden.isEmpty else {
      screened = fields.isEmpty ? nil : true
      return
    }
    let plain: Bytes = try JSON.encode(Sealed(id: id, fields: hidden))
    sealed = Base64URL(try ECIES.encrypt(plain, to: backend, variableIV: true))
    fields = fields.filter { hidden[$0.key] == nil }
  }

  /// The open and the sealed fields together. Nil if the sealed ones are not for this key and envelope.
  public func allFields(openedWith key: PrivateKey) -> [String: String]? {
    guard let ciphertext = offline?.sealed ?? sealed else { return fields }
    guard sealed == nil || offline == nil, let plain = key.open(ciphertext),
      let opened = try? JSON.decode(Sealed.self, from: plain), opened.id == id,
      opened.fields.keys.allSatisfy({ fields[$0] == nil })
    else { return nil }
    return fields.merging(opened.fields) { open, _ in open }
  }
}

extension PrivateKey {
  /// Decrypts what was sealed to a receipt key.
  func open(_ sealed: Base64URL) -> Bytes? {
    guard let message = ECIES.Message(parsing: sealed.bytes),
      let shared = try? sharedSecret(with: message.ephemeral)
    else { return nil }
    return message.open(sharedSecret: shared, variableIV: true)
  }
}
