import COpenSSL
import ThumblatchModel

/// A P-256 key in software.
public struct PrivateKey {
  private let handle: KeyHandle

  public init() throws(CryptographyError) {
    let doing: String = "make a key"
    let context: OpaquePointer = try check(EVP_PKEY_CTX_new_from_name(nil, "EC", nil), doing)
    defer { EVP_PKEY_CTX_free(context) }
    var key: OpaquePointer?
    try check(EVP_PKEY_keygen_init(context), doing)
    try check(EVP_PKEY_CTX_set_group_name(context, "P-256"), doing)
    try check(EVP_PKEY_generate(context, &key), doing)
    handle = KeyHandle(owning: try check(key, doing))
  }

  /// Reads an RFC 5915 ECPrivateKey.
  public init(der: Secret) throws(CryptographyError) {
    let key: OpaquePointer? = decodeDER(der.bytes) { d2i_PrivateKey(EVP_PKEY_EC, nil, $0, $1) }
    handle = KeyHandle(owning: try check(key, "read a key"))
  }

  /// The key whose private number is these 32 bytes.
  public init(scalar: Secret) throws(CryptographyError) {
    let head: Bytes = [0x30, 0x31, 0x02, 0x01, 0x01, 0x04, 0x20]
    let curve: Bytes = [0xa0, 0x0a, 0x06, 0x08, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07]
    try self.init(der: Secret(head + scalar.bytes + curve))
  }

  /// Reads an unencrypted key file in PEM or DER, as PKCS#8 or SEC1.
  public init(parsing file: Secret) throws(KeyFormatError) {
    handle = try Self.read(file)
    _ = try handle.publicKey()
    let halvesMatch: Void? = try? handle.withContext { context throws(CryptographyError) in
      try check(EVP_PKEY_check(context), "check a key")
    }
    guard halvesMatch != nil else { throw .damaged }
  }

  private static func read(_ file: Secret) throws(KeyFormatError) -> KeyHandle {
    if let handle = KeyHandle(privateDER: file.bytes) { return handle }
    let blocks: [PEM] = try PEM.blocks(in: file.bytes).filter(\.isPrivateKey)
    guard blocks.count <= 1 else { throw .severalKeys }
    guard let block = blocks.first else {
      throw (try? PublicKey(parsing: file.bytes)) == nil ? .notAPrivateKey : .publicKey
    }
    guard !block.isEncrypted else { throw .encrypted }
    guard block.label != "OPENSSH PRIVATE KEY" else { throw .notAPrivateKey }
    guard let handle = KeyHandle(privateDER: try block.der()) else { throw .damaged }
    return handle
  }

  public func der() throws(CryptographyError) -> Secret {
    Secret(try encodeDER { i2d_PrivateKey(handle.key, $0) })
  }

  public func publicKey() throws(CryptographyError) -> PublicKey {
    try check(try? handle.publicKey(), "read a public key")
  }

  /// The x coordinate of the ECDH product.
  public func sharedSecret(with peer: PublicKey) throws(CryptographyError) -> Secret {
    let doing: String = "agree on a key"
    let other = try KeyHandle(peer)
    defer { withExtendedLifetime(other) {} }
    return try handle.withContext { context throws(CryptographyError) in
      var shared = Bytes(repeating: 0, count: 32)
      var length: Int = shared.count
      try check(EVP_PKEY_derive_init(context), doing)
      try check(EVP_PKEY_derive_set_peer(context, other.key), doing)
      try check(EVP_PKEY_derive(context, &shared, &length), doing)
      return Secret(shared)
    }
  }

  /// A DER ECDSA signature of a SHA-256 digest.
  public func sign(digest: Bytes) throws(CryptographyError) -> Bytes {
    try handle.withContext { context throws(CryptographyError) in
      var signature = Bytes(repeating: 0, count: 72)
      var length: Int = signature.count
      try check(EVP_PKEY_sign_init(context), "sign")
      try check(EVP_PKEY_sign(context, &signature, &length, digest, digest.count), "sign")
      return Bytes(signature[..<length])
    }
  }
}
