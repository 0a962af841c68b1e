import COpenSSL
import ThumblatchModel

/// Owns an `EVP_PKEY`.
final class KeyHandle {
  let key: OpaquePointer

  init(owning key: OpaquePointer) { self.key = key }

  /// Reads a SubjectPublicKeyInfo of any algorithm.
  convenience init?(publicDER der: Bytes) {
    guard let key = decodeDER(der, with: { d2i_PUBKEY(nil, $0, $1) }) else { return nil }
    self.init(owning: key)
  }

  /// Reads an unencrypted private key of any algorithm, in PKCS#8 or the algorithm's own form.
  convenience init?(privateDER der: Bytes) {
    guard let key = decodeDER(der, with: { d2i_AutoPrivateKey(nil, $0, $1) }) else { return nil }
    self.init(owning: key)
  }

  convenience init(_ point: PublicKey) throws(CryptographyError) {
    self.init(owning: try check(openssl_p256_public_key(point.x963, point.x963.count), "read a key"))
  }

  deinit { EVP_PKEY_free(key) }

  /// The public half, if this is a P-256 key.
  func publicKey() throws(KeyFormatError) -> PublicKey {
    defer { ERR_clear_error() }
    guard kind == "prime256v1" else { throw .otherKind(kind) }
    var point = Bytes(repeating: 0, count: 65)
    // Unlike "pub", this parameter is uncompressed however the key was saved.
    guard EVP_PKEY_get_octet_string_param(key, "encoded-pub-key", &point, point.count, nil) == 1,
      let publicKey = PublicKey(x963: point)
    else { throw .offCurve }
    return publicKey
  }

  /// The name of the curve, or else of the algorithm.
  private var kind: String {
    var name = Bytes(repeating: 0, count: 64)
    if EVP_PKEY_get_utf8_string_param(key, "group", &name, name.count, nil) == 1 {
      return String(decoding: name.prefix { $0 != 0 }, as: UTF8.self)
    }
    return EVP_PKEY_get0_type_name(key).map { String(cString: $0) } ?? "unknown"
  }

  func withContext<Value>(
    _ body: (OpaquePointer) throws(CryptographyError) -> Value
  ) throws(CryptographyError) -> Value {
    let context: OpaquePointer = try check(EVP_PKEY_CTX_new(key, nil), "use a key")
    defer { EVP_PKEY_CTX_free(context) }
    return try body(context)
  }
}

/// Calls one of OpenSSL's `d2i` functions. The caller owns the result.
func decodeDER(
  _ der: Bytes, with decode: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> OpaquePointer?
)
  -> OpaquePointer?
{
  // What is left in the thread's error queue would be blamed on the next call, libcurl's included.
  defer { ERR_clear_error() }
  guard !der.isEmpty else { return nil }
  return der.withUnsafeBufferPointer { buffer in
    var cursor: UnsafePointer<UInt8>? = buffer.baseAddress
    return decode(&cursor, buffer.count)
  }
}

/// Calls one of OpenSSL's `i2d` functions and copies out what it allocated.
func encodeDER(_ encode: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32)
  throws(CryptographyError) -> Bytes
{
  var start: UnsafeMutablePointer<UInt8>?
  let length: Int32 = encode(&start)
  try check(length, "encode DER")
  defer { CRYPTO_clear_free(start, Int(length), #fileID, #line) }
  return Bytes(UnsafeBufferPointer(start: start, count: Int(length)))
}
