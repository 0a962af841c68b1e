import COpenSSL
import ThumblatchModel

/// A point on P-256. One that comes from outside is checked to lie on the curve.
public struct PublicKey: Sendable, Hashable, Codable {
  /// `04 ‖ x ‖ y`.
  public let x963: Bytes

  /// SubjectPublicKeyInfo up to the point: id-ecPublicKey, prime256v1, and the head of the bit string.
  static let derPrefix: Bytes = [
    0x30, 0x59, 0x30, 0x13, 0x06, 0x07, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01, 0x06, 0x08, 0x2a, 0x86,
    0x48, 0xce, 0x3d, 0x03, 0x01, 0x07, 0x03, 0x42, 0x00,
  ]

  public init?(x963: Bytes) {
    guard x963.count == 65, x963.first == 4 else { return nil }
    self.x963 = x963
    guard (try? KeyHandle(self)) != nil else { return nil }
  }

  /// For a point that was checked before it was stored. Checking is slow, and each use does it again.
  public init?(stored x963: Bytes) {
    guard x963.count == 65, x963.first == 4 else { return nil }
    self.x963 = x963
  }

  public init?(x: Bytes, y: Bytes) {
    guard x.count == 32 else { return nil }
    self.init(x963: [4] + x + y)
  }

  public init?(der: Bytes) {
    guard der.starts(with: Self.derPrefix) else { return nil }
    self.init(x963: Bytes(der.dropFirst(Self.derPrefix.count)))
  }

  /// For a point that was checked before it was stored.
  public init(from decoder: any Decoder) throws {
    x963 = try Secret(from: decoder).bytes
    guard x963.count == 65 else {
      throw DecodingError.dataCorrupted(
        .init(codingPath: decoder.codingPath, debugDescription: "not a point"))
    }
  }

  public func encode(to encoder: any Encoder) throws { try x963.base64.encode(to: encoder) }

  public var x: Bytes { Bytes(x963[1..<33]) }
  public var y: Bytes { Bytes(x963[33...]) }
  public var der: Bytes { Self.derPrefix + x963 }

  public var pem: String {
    let text: String = der.base64
    return "-----BEGIN PUBLIC KEY-----\n\(text.prefix(64))\n\(text.dropFirst(64))\n-----END PUBLIC KEY-----\n"
  }

  /// The line for OpenSSH's `authorized_keys`, by RFC 5656.
  public var ssh: String { "\(Self.sshType) \((Self.sshPrefix + x963).base64)" }

  static let sshType: String = "ecdsa-sha2-nistp256"
  static let sshPrefix: Bytes = Bytes(framing: [sshType, "nistp256"]) + Bytes(bigEndian: UInt32(65))

  /// The COSE_Key map {kty: EC2, alg: ES256, crv: P-256, x, y}.
  public var cose: Bytes {
    [0xa5, 0x01, 0x02, 0x03, 0x26, 0x20, 0x01, 0x21, 0x58, 0x20] + x + [0x22, 0x58, 0x20] + y
  }

  /// Checks a DER ECDSA signature over SHA-256 of `message`.
  public func verifies(_ signature: Bytes, of message: Bytes) -> Bool {
    let digest: Bytes = sha256(message)
    let checked: Void? = try? KeyHandle(self).withContext { context throws(CryptographyError) in
      try check(EVP_PKEY_verify_init(context), "verify")
      try check(EVP_PKEY_verify(context, signature, signature.count, digest, digest.count), "verify")
    }
    return checked != nil
  }
}
