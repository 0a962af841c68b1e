import COpenSSL
import ThumblatchModel

/// An ECDSA P-256 signature in both of its encodings.
public struct Signature: Sendable, Hashable {
  public let der: Bytes
  /// `r ‖ s`, 32 bytes each.
  public let raw: Bytes

  /// From big-endian numbers with or without leading zeros, as a TPM gives them.
  public init?(r: Bytes, s: Bytes) {
    guard let r = fieldElement(r), let s = fieldElement(s), let pair = ECDSA_SIG_new() else { return nil }
    defer { ECDSA_SIG_free(pair) }
    guard ECDSA_SIG_set0(pair, BN_bin2bn(r, 32, nil), BN_bin2bn(s, 32, nil)) == 1,
      let der = try? encodeDER({ i2d_ECDSA_SIG(pair, $0) })
    else { return nil }
    self.der = der
    raw = r + s
  }

  public init?(raw: Bytes) {
    guard raw.count == 64 else { return nil }
    self.init(r: Bytes(raw[..<32]), s: Bytes(raw[32...]))
  }

  /// Takes only the one canonical encoding, as verification does.
  public init?(der: Bytes) {
    guard let pair = decodeDER(der, with: { d2i_ECDSA_SIG(nil, $0, $1) }) else { return nil }
    defer { ECDSA_SIG_free(pair) }
    var r = Bytes(repeating: 0, count: 32)
    var s = Bytes(repeating: 0, count: 32)
    guard BN_bn2binpad(ECDSA_SIG_get0_r(pair), &r, 32) == 32,
      BN_bn2binpad(ECDSA_SIG_get0_s(pair), &s, 32) == 32
    else { return nil }
    self.init(r: r, s: s)
    guard self.der == der else { return nil }
  }
}
