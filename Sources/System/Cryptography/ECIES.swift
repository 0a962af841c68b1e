import COpenSSL
import ThumblatchModel

/// Encryption to a public key, as Apple's `eciesEncryptionStandard[VariableIV]X963SHA256AESGCM` does it.
///
/// A message is `ephemeral point ‖ ciphertext ‖ tag`. It does not say which of the two IV forms it uses.
public enum ECIES {
  private static let pointBytes: Int = 65
  private static let tagBytes: Int = 16

  enum Hash: String {
    case sha224 = "SHA224"
    case sha256 = "SHA256"
  }

  public static func encrypt(_ plain: Bytes, to recipient: PublicKey, variableIV: Bool)
    throws(CryptographyError) -> Bytes
  {
    let ephemeral = try PrivateKey()
    let point: PublicKey = try ephemeral.publicKey()
    let (key, iv) = try derive(
      from: ephemeral.sharedSecret(with: recipient), ephemeral: point, variableIV: variableIV, hash: .sha256)
    return point.x963 + (try AESGCM.encrypt(plain, key: key, nonce: iv, context: []))
  }

  /// Decryption takes two steps, so that a TPM can do the key agreement between them.
  public struct Message: Sendable {
    public let ephemeral: PublicKey
    private let sealed: Bytes

    /// Nil if it is too short or its point is not on the curve.
    public init?(parsing bytes: Bytes) {
      guard bytes.count >= pointBytes + tagBytes, let point = PublicKey(x963: Bytes(bytes[..<pointBytes]))
      else { return nil }
      ephemeral = point
      sealed = Bytes(bytes[pointBytes...])
    }

    public static var overhead: Int { pointBytes + tagBytes }
    public var digest: Bytes { sha256(ephemeral.x963 + sealed) }

    /// `sharedSecret` is the recipient's with `ephemeral`. Nil if the key or the IV form is another, or the
    /// message was changed.
    public func open(sharedSecret: Secret, variableIV: Bool) -> Bytes? {
      open(sharedSecret: sharedSecret, variableIV: variableIV, hash: .sha256)
    }

    func open(sharedSecret: Secret, variableIV: Bool, hash: Hash) -> Bytes? {
      guard
        let (key, iv) = try? derive(
          from: sharedSecret, ephemeral: ephemeral, variableIV: variableIV, hash: hash)
      else { return nil }
      return AESGCM.decrypt(sealed, key: key, nonce: iv, context: [])
    }
  }

  /// A zero IV is safe because each key encrypts one message.
  private static func derive(from shared: Secret, ephemeral: PublicKey, variableIV: Bool, hash: Hash)
    throws(CryptographyError) -> (key: Secret, iv: Bytes)
  {
    let derived: Bytes = try x963KDF(shared, info: ephemeral.x963, hash: hash)
    return (
      Secret(Bytes(derived[..<16])), variableIV ? Bytes(derived[16...]) : Bytes(repeating: 0, count: 16)
    )
  }

  /// The first 32 bytes of the ANSI X9.63 KDF.
  private static func x963KDF(_ secret: Secret, info: Bytes, hash: Hash) throws(CryptographyError) -> Bytes {
    let doing: String = "derive a key"
    let kdf: OpaquePointer = try check(EVP_KDF_fetch(nil, "X963KDF", nil), doing)
    defer { EVP_KDF_free(kdf) }
    let context: OpaquePointer = try check(EVP_KDF_CTX_new(kdf), doing)
    defer { EVP_KDF_CTX_free(context) }
    var derived = Bytes(repeating: 0, count: 32)
    try check(
      openssl_kdf_derive(
        context, &derived, derived.count, hash.rawValue, secret.bytes, secret.bytes.count, info, info.count),
      doing)
    return derived
  }
}
