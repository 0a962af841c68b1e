import Cryptography
import ThumblatchModel

/// A manager's signature of the client data, which then joins the client data as its last member.
///
/// So the approval's own signature covers it, and it reaches every server that keeps assertions.
public enum CoSignature {
  private static let opening: Bytes = Bytes(#","thumblatchCoSignature":""#.utf8)
  private static let closing: Bytes = Bytes(#""}"#.utf8)
  private static let quote: UInt8 = UInt8(ascii: "\"")

  /// What the manager's key signs, with ECDSA over its SHA-256. `clientData` has no co-signature yet.
  public static func message(clientData: Bytes) -> Bytes {
    Bytes(framing: ["thumblatch/v1/co-signature", sha256(clientData).hex])
  }

  /// The client data that the approval key signs. `signature` is DER.
  public static func attach(_ signature: Bytes, to clientData: Bytes) -> Bytes {
    Bytes(clientData.dropLast()) + opening + Bytes(signature.base64URL.utf8) + closing
  }

  /// Whether `clientData` ends in a signature by `key` of all that comes before.
  public static func isValid(in clientData: Bytes, by key: PublicKey) -> Bool {
    let body: ArraySlice<UInt8> = clientData.dropLast(closing.count)
    guard let start = body.lastIndex(of: quote).map({ $0 + 1 }), start >= opening.count,
      let signature = Bytes(base64: String(decoding: body[start...], as: UTF8.self))
    else { return false }
    let plain: Bytes = Bytes(body[..<(start - opening.count)]) + [UInt8(ascii: "}")]
    return attach(signature, to: plain) == clientData
      && key.verifies(signature, of: message(clientData: plain))
  }
}
