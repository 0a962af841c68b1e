import COpenSSL
import ThumblatchModel

// No input makes these fail, only a broken library or no memory, and then nothing is safe to go on with.

public func sha256(_ message: Bytes) -> Bytes {
  var digest = Bytes(repeating: 0, count: 32)
  let result: Int32 = EVP_Digest(message, message.count, &digest, nil, EVP_sha256(), nil)
  precondition(result == 1, "OpenSSL has no SHA-256")
  return digest
}

public func hmacSHA256(key: Secret, _ message: Bytes) -> Bytes {
  var tag = Bytes(repeating: 0, count: 32)
  let result = HMAC(EVP_sha256(), key.bytes, Int32(key.bytes.count), message, message.count, &tag, nil)
  precondition(result != nil, "OpenSSL has no HMAC")
  return tag
}

public func randomBytes(_ count: Int) -> Bytes {
  var bytes = Bytes(repeating: 0, count: count)
  let result: Int32 = RAND_bytes(&bytes, Int32(count))
  precondition(result == 1, "OpenSSL has no random numbers")
  return bytes
}

extension Secret {
  /// A new 256-bit key.
  public static func random() -> Secret { Secret(randomBytes(32)) }
}
