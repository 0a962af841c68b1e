import Cryptography
import ThumblatchModel

/// What the authenticator states about one registration or assertion.
public struct AuthenticatorData: Equatable, Sendable {
  public struct Flags: OptionSet, Sendable {
    public let rawValue: UInt8
    public init(rawValue: UInt8) { self.rawValue = rawValue }

    public static let userPresent: Flags = Flags(rawValue: 0x01)
    public static let userVerified: Flags = Flags(rawValue: 0x04)
    public static let backupEligible: Flags = Flags(rawValue: 0x08)
    public static let backedUp: Flags = Flags(rawValue: 0x10)
    static let attestedCredential: Flags = Flags(rawValue: 0x40)
    static let extensions: Flags = Flags(rawValue: 0x80)
  }

  public let rpIDHash: Bytes
  public let flags: Flags
  public let counter: UInt32
  public let credential: AttestedCredential?
  /// The encoding, as it is signed.
  public let bytes: Bytes

  /// The AT flag is set when there is a credential.
  public init(rpID: String, flags: Flags, counter: UInt32, credential: AttestedCredential? = nil) {
    rpIDHash = sha256(Bytes(rpID.utf8))
    self.flags = credential == nil ? flags : flags.union(.attestedCredential)
    self.counter = counter
    self.credential = credential
    bytes = rpIDHash + [self.flags.rawValue] + Bytes(bigEndian: counter) + (credential?.bytes ?? [])
  }

  public init(parsing bytes: Bytes) throws(WebAuthnError) {
    var reader = ByteReader(bytes, as: "authenticator data")
    self.bytes = bytes
    rpIDHash = try reader.take(32)
    flags = Flags(rawValue: try reader.number())
    counter = try reader.number()
    credential = flags.contains(.attestedCredential) ? try AttestedCredential(from: &reader) : nil
    if flags.contains(.extensions) {
      guard case .map = try CBOR(from: &reader) else {
        throw reader.malformed("has extensions that are not a map")
      }
    }
    try reader.finish()
  }

  /// What an assertion or a `packed` attestation signs, with ECDSA over its SHA-256.
  public func signedMessage(clientData: Bytes) -> Bytes { bytes + sha256(clientData) }
}

/// A new credential, as a registration announces it.
public struct AttestedCredential: Equatable, Sendable {
  /// COSE's number for ECDSA with SHA-256.
  public static let es256: Int64 = -7
  private static let idLengths: ClosedRange<Int> = 16...1023

  public let aaguid: Bytes
  public let id: Bytes
  public let publicKey: PublicKey

  /// An AAGUID of zeros claims no model of authenticator.
  public init(
    aaguid: Bytes = Bytes(repeating: 0, count: 16), id: Bytes, publicKey: PublicKey
  ) throws(WebAuthnError) {
    guard aaguid.count == 16 else { throw .malformed("AAGUID", problem: "is not 16 bytes long") }
    guard Self.idLengths.contains(id.count) else {
      throw .malformed("credential id", problem: "is not 16 to 1023 bytes long")
    }
    self.aaguid = aaguid
    self.id = id
    self.publicKey = publicKey
  }

  fileprivate init(from reader: inout ByteReader) throws(WebAuthnError) {
    let aaguid: Bytes = try reader.take(16)
    let id: Bytes = try reader.take(try reader.number(UInt16.self))
    try self.init(aaguid: aaguid, id: id, publicKey: try Self.key(cose: try CBOR(from: &reader)))
  }

  private static func key(cose: CBOR) throws(WebAuthnError) -> PublicKey {
    guard case .map(let key) = cose else { throw .malformed("public key", problem: "is not a COSE key") }
    // The labels are 1 for the key type (2 is EC2), 3 the algorithm, -1 the curve (1 is P-256), -2 x and -3 y.
    guard key[.integer(1)] == .integer(2), key[.integer(3)] == .integer(es256),
      key[.integer(-1)] == .integer(1)
    else { throw .unsupportedAlgorithm }
    guard case .bytes(let x) = key[.integer(-2)], case .bytes(let y) = key[.integer(-3)],
      let point = PublicKey(x: x, y: y)
    else { throw .malformed("public key", problem: "is not a point on P-256") }
    return point
  }

  fileprivate var bytes: Bytes { aaguid + Bytes(bigEndian: UInt16(id.count)) + id + publicKey.cose }
}
