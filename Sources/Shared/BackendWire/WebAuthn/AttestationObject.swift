import ThumblatchModel

/// A registration's authenticator data, with what vouches for it.
public struct AttestationObject: Equatable, Sendable {
  /// Only `tpm` says anything about the hardware. It is written, but not read.
  public enum Statement: Equatable, Sendable {
    case none
    /// The new key's own signature of `AuthenticatorData.signedMessage`.
    case packedSelf(signature: Bytes)
    /// The attestation key's signature of `certInfo`, which names the new key and that same message.
    case tpm(certificates: [Bytes], signature: Bytes, certInfo: Bytes, publicArea: Bytes)
  }

  public let authenticatorData: AuthenticatorData
  public let statement: Statement

  public init(authenticatorData: AuthenticatorData, statement: Statement) {
    self.authenticatorData = authenticatorData
    self.statement = statement
  }

  public var bytes: Bytes {
    let (format, members): (String, [CBOR: CBOR]) =
      switch statement {
      case .none: ("none", [:])
      case .packedSelf(let signature):
        ("packed", [.text("alg"): .integer(AttestedCredential.es256), .text("sig"): .bytes(signature)])
      case .tpm(let certificates, let signature, let certInfo, let publicArea):
        (
          "tpm",
          [
            .text("ver"): .text("2.0"), .text("alg"): .integer(AttestedCredential.es256),
            .text("x5c"): .array(certificates.map(CBOR.bytes)), .text("sig"): .bytes(signature),
            .text("certInfo"): .bytes(certInfo), .text("pubArea"): .bytes(publicArea),
          ]
        )
      }
    return CBOR.map([
      .text("fmt"): .text(format), .text("attStmt"): .map(members),
      .text("authData"): .bytes(authenticatorData.bytes),
    ]).encoded
  }

  public init(parsing bytes: Bytes) throws(WebAuthnError) {
    guard case .map(let object) = try CBOR(parsing: bytes, as: "attestation object"),
      case .text(let format) = object[.text("fmt")], case .map(let members) = object[.text("attStmt")],
      case .bytes(let data) = object[.text("authData")]
    else { throw .malformed("attestation object", problem: "lacks fmt, attStmt or authData") }
    authenticatorData = try AuthenticatorData(parsing: data)
    statement = try Self.statement(format: format, members)
  }

  private static func statement(format: String, _ members: [CBOR: CBOR]) throws(WebAuthnError) -> Statement {
    let misfit: WebAuthnError = .malformed("attestation statement", problem: "does not fit its format")
    switch format {
    case "none":
      guard members.isEmpty else { throw misfit }
      return .none
    case "packed":
      guard members[.text("x5c")] == nil else { throw .unsupportedAttestation("packed with certificates") }
      guard members[.text("alg")] == .integer(AttestedCredential.es256) else { throw .unsupportedAlgorithm }
      guard members.count == 2, case .bytes(let signature) = members[.text("sig")] else { throw misfit }
      return .packedSelf(signature: signature)
    default: throw .unsupportedAttestation(format)
    }
  }
}
