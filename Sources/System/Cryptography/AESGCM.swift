import COpenSSL
import ThumblatchModel

/// AES-GCM with a 128-bit or 256-bit key and a 16-byte tag.
public enum AESGCM {
  private static let nonceBytes: Int = 12
  private static let tagBytes: Int = 16
  // Otherwise OpenSSL looks the cipher up by name, under a lock, for each message. Threads may share what it has fetched.
  nonisolated(unsafe) private static let aes128: OpaquePointer? = EVP_CIPHER_fetch(nil, "AES-128-GCM", nil)
  nonisolated(unsafe) private static let aes256: OpaquePointer? = EVP_CIPHER_fetch(nil, "AES-256-GCM", nil)

  /// Returns `nonce ‖ ciphertext ‖ tag`, with a random nonce.
  public static func seal(_ plain: Bytes, key: Secret, context: Bytes) throws(CryptographyError) -> Bytes {
    let nonce: Bytes = randomBytes(nonceBytes)
    return nonce + (try encrypt(plain, key: key, nonce: nonce, context: context))
  }

  /// Nil if the key or context is another, or the bytes were changed.
  public static func open(_ sealed: Bytes, key: Secret, context: Bytes) -> Bytes? {
    guard sealed.count >= nonceBytes else { return nil }
    return decrypt(
      Bytes(sealed[nonceBytes...]), key: key, nonce: Bytes(sealed[..<nonceBytes]), context: context)
  }

  /// Returns `ciphertext ‖ tag`.
  static func encrypt(_ plain: Bytes, key: Secret, nonce: Bytes, context: Bytes) throws(CryptographyError)
    -> Bytes
  {
    var tag = Bytes(repeating: 0, count: tagBytes)
    return try run(plain, encrypting: true, key: key, nonce: nonce, context: context, tag: &tag) + tag
  }

  static func decrypt(_ sealed: Bytes, key: Secret, nonce: Bytes, context: Bytes) -> Bytes? {
    guard sealed.count >= tagBytes else { return nil }
    var tag = Bytes(sealed.suffix(tagBytes))
    return try? run(
      Bytes(sealed.dropLast(tagBytes)), encrypting: false, key: key, nonce: nonce, context: context, tag: &tag
    )
  }

  private static func run(
    _ input: Bytes, encrypting: Bool, key: Secret, nonce: Bytes, context: Bytes, tag: inout Bytes
  ) throws(CryptographyError) -> Bytes {
    let doing: String = "run AES-GCM"
    guard [16, 32].contains(key.bytes.count), input.count <= Int32.max else { throw CryptographyError(doing) }
    let cipher: OpaquePointer = try check(EVP_CIPHER_CTX_new(), doing)
    defer { EVP_CIPHER_CTX_free(cipher) }
    let algorithm: OpaquePointer = try check(key.bytes.count == 16 ? aes128 : aes256, doing)
    var output = Bytes(repeating: 0, count: input.count)
    var length: Int32 = 0
    try check(EVP_CipherInit_ex(cipher, algorithm, nil, nil, nil, encrypting ? 1 : 0), doing)
    try check(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_IVLEN, Int32(nonce.count), nil), doing)
    try check(EVP_CipherInit_ex(cipher, nil, nil, key.bytes, nonce, -1), doing)
    try check(EVP_CipherUpdate(cipher, nil, &length, context, Int32(context.count)), doing)
    try check(EVP_CipherUpdate(cipher, &output, &length, input, Int32(input.count)), doing)
    if !encrypting {
      try check(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, Int32(tagBytes), &tag), doing)
    }
    var nothing: UInt8 = 0
    try check(EVP_CipherFinal_ex(cipher, &nothing, &length), doing)
    if encrypting {
      try check(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, Int32(tagBytes), &tag), doing)
    }
    return output
  }
}
