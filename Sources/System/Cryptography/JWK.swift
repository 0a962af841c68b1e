import ThumblatchModel

/// A JSON Web Key (RFC 7517), or a set of them.
struct JWK: Decodable {
  private let keys: [JWK]?
  private let kty: String?
  private let crv: String?
  private let x: String?
  private let y: String?
  private let d: String?

  /// The key between the outermost braces of `text`, or nil if there is no JWK.
  static func key(in text: String) throws(KeyFormatError) -> PublicKey? {
    guard let start = text.firstIndex(of: "{"), let end = text[start...].lastIndex(of: "}"),
      let parsed = try? JSON.decode(JWK.self, from: Bytes(text[start...end].utf8))
    else { return nil }
    let keys: [JWK] = parsed.keys ?? [parsed]
    guard keys.count <= 1 else { throw .severalKeys }
    return try keys.first?.key()
  }

  private func key() throws(KeyFormatError) -> PublicKey? {
    guard let kty else { return nil }
    guard d == nil else { throw .privateKey }
    guard kty == "EC" else { throw .otherKind((crv ?? kty).quoted) }
    guard let crv else { throw .damaged }
    guard crv == "P-256" else { throw .otherKind(crv.quoted) }
    guard let x = x.flatMap(Self.coordinate), let y = y.flatMap(Self.coordinate) else { throw .damaged }
    return try PublicKey(point: [4] + x + y)
  }

  /// Some libraries drop a coordinate's leading zeros, and others add one as a sign.
  private static func coordinate(_ text: String) -> Bytes? { Bytes(base64: text).flatMap(fieldElement) }
}

extension PublicKey {
  /// The required members in the order of RFC 7638, so that SHA-256 of this text is the key's thumbprint.
  public var jwk: String { #"{"crv":"P-256","kty":"EC","x":"\#(x.base64URL)","y":"\#(y.base64URL)"}"# }
}

/// A big-endian number as exactly 32 bytes, or nil if it needs more.
func fieldElement(_ number: Bytes) -> Bytes? {
  let digits: ArraySlice<UInt8> = number.drop { $0 == 0 }
  return digits.count <= 32 ? Bytes(repeating: 0, count: 32 - digits.count) + digits : nil
}
