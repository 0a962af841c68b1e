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
    handle = try KeyHandle(parsing: der.bytes) { d2i_PrivateKey(EVP_PKEY_EC, nil, $0, $1) }
  }

  public func der() throws(CryptographyError) -> Secret {
    Secret(try encodeDER { i2d_PrivateKey(handle.key, $0) })
  }

  public func publicKey() throws(CryptographyError) -> PublicKey {
    var point = Bytes(repeating: 0, count: 65)
    try check(
      EVP_PKEY_get_octet_string_param(handle.key, "pub", &point, point.count, nil), "read a public key")
    return try check(PublicKey(x963: point), "read a public key")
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
