import ThumblatchModel

/// WebAuthn's clientDataJSON. The bytes that are built here are the ones to hash and to send.
public struct ClientData: Sendable {
  static let creationType: String = "webauthn.create"
  static let assertionType: String = "webauthn.get"

  /// The text as it was signed.
  public let bytes: Bytes
  public let type: String
  public let challenge: Bytes
  public let origin: String
  public let crossOrigin: Bool
  public let topOrigin: String?
  public let envelope: Envelope?

  public static func creation(challenge: Bytes, origin: String) throws -> Bytes {
    try opening(type: creationType, challenge: challenge, origin: origin) + "}".utf8
  }

  public static func assertion(challenge: Bytes, origin: String, envelope: Envelope) throws -> Bytes {
    try opening(type: assertionType, challenge: challenge, origin: origin)
      + #","thumblatch":"#.utf8 + JSON.encode(envelope) + "}".utf8
  }

  /// The standard's four members in the standard's order, which lets a verifier compare a prefix.
  static func opening(type: String, challenge: Bytes, origin: String) throws -> Bytes {
    let start: String = #"{"type":"\#(type)","challenge":"\#(challenge.base64URL)","origin":"#
    return try Bytes(start.utf8) + JSON.encode(origin) + Bytes(#","crossOrigin":false"#.utf8)
  }

  public init(parsing bytes: Bytes) throws(WebAuthnError) {
    let usual: Members? = try? Self.decode(Members.self, from: bytes)
    // The version is judged first, because a newer envelope may have any other shape.
    let version: Int? =
      if let usual { usual.thumblatch?.v } else { try Self.decode(Versioned.self, from: bytes).thumblatch?.v }
    if let version, version != Envelope.version {
      throw version > Envelope.version
        ? .newerEnvelope(version: version) : .malformed("envelope", problem: "has an invalid version")
    }
    let members: Members = if let usual { usual } else { try Self.decode(Members.self, from: bytes) }
    self.bytes = bytes
    type = members.type
    challenge = members.challenge.bytes
    origin = members.origin
    crossOrigin = members.crossOrigin ?? false
    topOrigin = members.topOrigin
    envelope = members.thumblatch
  }

  private static func decode<Value: Decodable>(_ type: Value.Type, from bytes: Bytes) throws(WebAuthnError)
    -> Value
  {
    do {
      return try JSON.decode(type, from: bytes)
    } catch {
      throw .malformed("client data", problem: error.description)
    }
  }

  private struct Versioned: Decodable {
    struct Version: Decodable { let v: Int }
    let thumblatch: Version?
  }

  private struct Members: Decodable {
    let type: String
    let challenge: Base64URL
    let origin: String
    let crossOrigin: Bool?
    let topOrigin: String?
    let thumblatch: Envelope?
  }
}
