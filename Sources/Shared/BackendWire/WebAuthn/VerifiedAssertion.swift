import ThumblatchModel

/// An assertion that is well formed, and not yet believed.
public struct ParsedAssertion: Sendable {
  public let credentialID: Bytes
  public let clientData: ClientData
  public let authenticatorData: AuthenticatorData
  public let signature: Bytes
  public let userHandle: Bytes?

  public init(_ raw: AssertionRequest) throws(WebAuthnError) {
    credentialID = try namedCredential(type: raw.type, id: raw.id, rawId: raw.rawId)
    clientData = try ClientData(parsing: raw.response.clientDataJSON.bytes)
    authenticatorData = try AuthenticatorData(parsing: raw.response.authenticatorData.bytes)
    signature = raw.response.signature.bytes
    // Some clients write an absent handle as an empty one.
    userHandle = raw.response.userHandle.flatMap { $0.bytes.isEmpty ? nil : $0.bytes }
    guard authenticatorData.credential == nil else {
      throw .malformed("authenticator data", problem: "holds a credential, which only a registration may")
    }
  }
}

/// An assertion that passed the checks of WebAuthn Level 3, section 7.2.
///
/// The caller has to look the credential up among the user's own, and to store the new counter.
public struct VerifiedAssertion: Sendable {
  public let assertion: ParsedAssertion

  public init(
    _ parsed: ParsedAssertion, challenge: Bytes, credential: CredentialRecord, userHandle: Bytes,
    for party: RelyingParty
  ) throws(WebAuthnError) {
    let data: AuthenticatorData = parsed.authenticatorData
    guard parsed.credentialID == credential.id, parsed.userHandle ?? userHandle == userHandle else {
      throw .wrongCredential
    }
    try party.check(parsed.clientData, type: ClientData.assertionType, challenge: challenge)
    try party.check(data)
    guard data.flags.contains(.backupEligible) == credential.isBackupEligible else {
      throw .inconsistentBackupFlags
    }
    let message: Bytes = data.signedMessage(clientData: parsed.clientData.bytes)
    guard credential.publicKey.verifies(parsed.signature, of: message) else { throw .badSignature }
    // An authenticator that keeps no counter reports zero every time.
    guard data.counter > credential.counter || (data.counter == 0 && credential.counter == 0) else {
      throw .counterDidNotRise
    }
    assertion = parsed
  }
}
