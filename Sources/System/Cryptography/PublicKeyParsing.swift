import ThumblatchModel

extension PublicKey {
  /// Reads a key in PEM, DER, X9.63 (compressed or not), JWK, COSE or OpenSSH form, or the key of a certificate (of a
  /// chain's first). The binary forms may also be written in hexadecimal or Base64.
  public init(parsing file: Bytes) throws(KeyFormatError) {
    guard let key = try Self.anyForm(file) else { throw .notAPublicKey }
    self = key
  }

  /// Reads `04 ‖ x ‖ y`, `02 ‖ x` or `03 ‖ x`.
  init(point: Bytes) throws(KeyFormatError) {
    guard let key = PublicKey(x963: point) ?? Self.decompressing(point) else { throw .offCurve }
    self = key
  }

  // Each of these returns nil for what is not in its form, and throws for what is but cannot be used.

  private static func anyForm(_ file: Bytes) throws(KeyFormatError) -> PublicKey? {
    if let key = try binary(file) { return key }
    let blocks: [PEM] = try PEM.blocks(in: file)
    if !blocks.isEmpty { return try pem(blocks) }
    let text: String = try keyText(file)
    if let key = try JWK.key(in: text) { return key }
    if let key = try openSSH(text) { return key }
    let digits: String = text.filter { !$0.isWhitespace && $0 != ":" }
    return try binary(Bytes(hex: String(digits.trimmingPrefix("0x"))) ?? Bytes(base64: digits) ?? [])
  }

  private static func openSSH(_ text: String) throws(KeyFormatError) -> PublicKey? {
    let words: [Substring] = text.split(whereSeparator: \.isWhitespace)
    guard let start = words.firstIndex(of: Substring(sshType)) else { return nil }
    guard words.lastIndex(of: Substring(sshType)) == start else { throw .severalKeys }
    guard let blob = words.dropFirst(start + 1).first.flatMap({ Bytes(base64: String($0)) }),
      blob.starts(with: sshPrefix), blob.count == sshPrefix.count + 65
    else { throw .damaged }
    return try PublicKey(point: Bytes(blob.suffix(65)))
  }

  private static func pem(_ blocks: [PEM]) throws(KeyFormatError) -> PublicKey? {
    guard !blocks.contains(where: \.isPrivateKey) else { throw .privateKey }
    let keys: [PEM] = blocks.filter { $0.label.hasSuffix("PUBLIC KEY") }
    guard keys.count <= 1 else { throw .severalKeys }
    guard let block = keys.first ?? blocks.first(where: { $0.label == "CERTIFICATE" }) else { return nil }
    guard block.label != "RSA PUBLIC KEY" else { throw .otherKind("RSA") }
    guard let key = try binary(block.der()) else { throw .damaged }
    return key
  }

  private static func binary(_ bytes: Bytes) throws(KeyFormatError) -> PublicKey? {
    switch (bytes.first, bytes.count) {
    case (4, 65), (2, 33), (3, 33): try PublicKey(point: bytes)
    case (4, 97): throw .otherKind("P-384")
    case (4, 133): throw .otherKind("P-521")
    case (0x30, _): try asn1(bytes)
    default: try COSE.key(in: bytes)
    }
  }

  private static func asn1(_ der: Bytes) throws(KeyFormatError) -> PublicKey? {
    if let handle = KeyHandle(publicDER: der) { return try handle.publicKey() }
    if let certificate = Certificate(der: der) { return try certificate.publicKey() }
    guard KeyHandle(privateDER: der) == nil else { throw .privateKey }
    guard der.starts(with: derPrefix) else { return nil }
    throw der.count == derPrefix.count + 65 ? .offCurve : .damaged
  }

  private static func decompressing(_ point: Bytes) -> PublicKey? {
    // The same SubjectPublicKeyInfo, with its outer length and the bit string's each 32 bytes less.
    let prefix: Bytes = [0x30, 0x39] + derPrefix.dropFirst(2).dropLast(2) + [0x22, 0x00]
    return point.count == 33 ? try? KeyHandle(publicDER: prefix + point)?.publicKey() : nil
  }
}
