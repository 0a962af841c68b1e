import COpenSSL
import ThumblatchModel

/// Owns an `EVP_PKEY`.
final class KeyHandle {
  let key: OpaquePointer

  init(owning key: OpaquePointer) { self.key = key }

  convenience init(
    parsing der: Bytes, with parse: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> OpaquePointer?
  ) throws(CryptographyError) {
    let key: OpaquePointer? = der.withUnsafeBufferPointer { buffer in
      var cursor: UnsafePointer<UInt8>? = buffer.baseAddress
      return parse(&cursor, buffer.count)
    }
    self.init(owning: try check(key, "read a key"))
  }

  convenience init(_ point: PublicKey) throws(CryptographyError) {
    try self.init(parsing: point.der) { d2i_PUBKEY(nil, $0, $1) }
  }

  deinit { EVP_PKEY_free(key) }

  func withContext<Value>(
    _ body: (OpaquePointer) throws(CryptographyError) -> Value
  ) throws(CryptographyError) -> Value {
    let context: OpaquePointer = try check(EVP_PKEY_CTX_new(key, nil), "use a key")
    defer { EVP_PKEY_CTX_free(context) }
    return try body(context)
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
