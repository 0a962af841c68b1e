import Cryptography
import ThumblatchModel

/// A receipt whose signatures are by the keys that it names. Whether to trust those is for the caller to say.
public struct CheckedReceipt: Sendable {
  public let receipt: Receipt
  public let envelope: Envelope
  public let origin: String
  private let clientData: ClientData
  private let authenticatorData: AuthenticatorData

  public init(_ receipt: Receipt) throws(ThumblatchError) {
    try Receipt.check(format: receipt.format, version: receipt.v)
    do {
      clientData = try ClientData(parsing: receipt.clientData.bytes)
      authenticatorData = try AuthenticatorData(parsing: receipt.authenticatorData.bytes)
    } catch {
      throw ThumblatchError(.invalidRequest, error.description)
    }
    let message: Bytes = authenticatorData.signedMessage(clientData: clientData.bytes)
    guard receipt.publicKey.verifies(receipt.signature.bytes, of: message) else {
      throw ThumblatchError(.badSignature, "The approval's signature does not match.")
    }
    guard clientData.type == ClientData.assertionType, let envelope = clientData.envelope,
      authenticatorData.flags.isSuperset(of: [.userPresent, .userVerified])
    else { throw ThumblatchError(.badSignature, "What was signed is not an approval.") }
    guard envelope.offline == nil || clientData.challenge == envelope.offlineChallenge else {
      throw ThumblatchError(.badSignature, "The challenge is not that of this offline approval.")
    }
    if let manager = envelope.manager, !CoSignature.isValid(in: clientData.bytes, by: manager.publicKey) {
      throw ThumblatchError(.badSignature, "The manager's co-signature is missing or does not match.")
    }
    self.receipt = receipt
    self.envelope = envelope
    origin = clientData.origin
  }

  public func isFor(rpID: String) -> Bool { authenticatorData.rpIDHash == sha256(Bytes(rpID.utf8)) }

  public func check(for party: RelyingParty) throws(WebAuthnError) {
    try party.check(clientData, type: ClientData.assertionType, challenge: clientData.challenge)
    try party.check(authenticatorData)
  }
}

extension Receipt {
  private struct Heading: Decodable {
    let format: String
    let v: Int
  }

  /// Reads the version first, because a newer receipt may have any other shape.
  public init(parsing bytes: Bytes) throws(ThumblatchError) {
    let heading: Heading = try Self.decode(bytes)
    try Self.check(format: heading.format, version: heading.v)
    self = try Self.decode(bytes)
  }

  private static func decode<Value: Decodable>(_ bytes: Bytes) throws(ThumblatchError) -> Value {
    do {
      return try JSON.decode(from: bytes)
    } catch {
      throw ThumblatchError(.invalidRequest, "The receipt \(error).")
    }
  }

  fileprivate static func check(format: String, version: Int) throws(ThumblatchError) {
    guard format == formatName, version >= 1 else {
      throw ThumblatchError(.invalidRequest, "This is not a thumblatch receipt.")
    }
    guard version <= Self.version else {
      throw ThumblatchError(
        .invalidRequest,
        "The receipt has version \(version), and this program reads up to \(Self.version). Upgrade it.")
    }
  }
}
