import COpenSSL
import ThumblatchModel

/// A well-formed X.509 certificate. Nothing here checks who signed it or when it expires.
public struct Certificate: Sendable, Hashable {
  public let der: Bytes
  private let subjectPublicKeyInfo: Bytes

  /// Reads the certificate at the start of `der`, and drops any padding after it.
  public init?(der: Bytes) {
    guard let certificate = decodeDER(der, with: { d2i_X509(nil, $0, $1) }) else { return nil }
    defer { X509_free(certificate) }
    guard let whole = try? encodeDER({ i2d_X509(certificate, $0) }),
      let key = try? encodeDER({ i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), $0) })
    else { return nil }
    self.der = whole
    subjectPublicKeyInfo = key
  }

  /// Every certificate of a PEM file in order, or the one of a DER file. Never empty.
  public static func chain(parsing file: Bytes) throws(KeyFormatError) -> [Certificate] {
    if let certificate = Certificate(der: file) { return [certificate] }
    let blocks: [PEM] = try PEM.blocks(in: file).filter { $0.label == "CERTIFICATE" }
    guard !blocks.isEmpty else { throw .notACertificate }
    return try blocks.map { block throws(KeyFormatError) in
      guard let certificate = Certificate(der: try block.der()) else { throw .damaged }
      return certificate
    }
  }

  public func publicKey() throws(KeyFormatError) -> PublicKey {
    try PublicKey(parsing: subjectPublicKeyInfo)
  }
}
