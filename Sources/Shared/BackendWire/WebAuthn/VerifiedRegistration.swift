import ThumblatchModel

/// A registration that is well formed, and not yet believed.
public struct ParsedRegistration: Sendable {
  public let credentialID: Bytes
  public let clientData: ClientData
  public let attestation: AttestationObject

  public init(_ raw: RegistrationRequest) throws(WebAuthnError) {
    credentialID = try namedCredential(type: raw.type, id: raw.id, rawId: raw.rawId)
    clientData = try ClientData(parsing: raw.response.clientDataJSON.bytes)
    attestation = try AttestationObject(parsing: raw.response.attestationObject.bytes)
  }
}

/// A registration that passed the checks of WebAuthn Level 3, section 7.1.
///
/// The caller still has to refuse a credential id that it already knows.
public struct VerifiedRegistration: Sendable {
  public let credential: CredentialRecord

  public init(_ parsed: ParsedRegistration, challenge: Bytes, for party: RelyingParty) throws(WebAuthnError) {
    let data: AuthenticatorData = parsed.attestation.authenticatorData
    try party.check(parsed.clientData, type: ClientData.creationType, challenge: challenge)
    try party.check(data)
    guard let attested = data.credential else {
      throw .malformed("authenticator data", problem: "holds no credential")
    }
    guard attested.id == parsed.credentialID else { throw .wrongCredential }
    switch parsed.attestation.statement {
    case .tpm: throw .unsupportedAttestation("tpm")
    case .none: break
    case .packedSelf(let signature):
      let message: Bytes = data.signedMessage(clientData: parsed.clientData.bytes)
      guard attested.publicKey.verifies(signature, of: message) else { throw .badSignature }
    }
    credential = CredentialRecord(
      id: attested.id, publicKey: attested.publicKey, counter: data.counter,
      isBackupEligible: data.flags.contains(.backupEligible))
  }
}
