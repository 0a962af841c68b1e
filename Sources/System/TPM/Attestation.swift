import CTSS
import ThumblatchModel

extension TPM {
  /// The TPM's statement that it holds a key, in the parts of WebAuthn's `tpm` attestation format.
  public struct Certification: Sendable, Equatable {
    /// The marshalled `TPMS_ATTEST`, which holds the key's Name and the qualifying data.
    public let certInfo: Bytes
    /// The attestation key's, over SHA-256 of `certInfo`.
    public let signature: Signature
    /// The certified key's marshalled `TPMT_PUBLIC`.
    public let publicArea: Bytes
  }

  public enum EndorsementKind: Sendable, CaseIterable {
    case p256, rsa2048

    fileprivate var certificateIndex: UInt32 { self == .p256 ? 0x01c0_000a : 0x01c0_0002 }
  }

  /// `qualifyingData` is 32 bytes. For WebAuthn it is SHA-256 of `authenticatorData ‖ clientDataHash`.
  public func certify(
    _ key: Key, password: Secret, with attestationKey: Key, attestationPassword: Secret, qualifyingData: Bytes
  ) throws(TPMError) -> Certification {
    try attestationKey.require(.attestation)
    var data = try TPM2B_DATA(exactly32: qualifyingData, as: "qualifying data")
    var scheme: TPMT_SIG_SCHEME = .ecdsa
    return try run { connection throws(TPMError) in
      // A session can prove only one password in a command.
      let second = try Session(TPM2_SE_HMAC, saltedTo: connection.root)
      let (info, signature) = (Output<TPM2B_ATTEST>(), Output<TPMT_SIGNATURE>())
      try key.authorized(by: password, on: connection) { subject throws(TPMError) in
        try attestationKey.authorized(by: attestationPassword, on: connection) { signer throws(TPMError) in
          try ResponseCode(
            Esys_Certify(
              connection.esys, subject, signer, connection.session.encrypting(.neither),
              second.encrypting(.neither), none, &data, &scheme, &info.pointer, &signature.pointer)
          ).check("certify a key")
        }
      }
      return try Certification(
        certInfo: info.value().bytes, signature: Signature(signature.value()), publicArea: key.publicArea)
    }
  }

  /// The marshalled `TPMT_PUBLIC` of the endorsement key from the TCG's default template.
  ///
  /// The TPM derives the key anew, here and in `activateCredential`. For RSA a chip can take many seconds.
  public func endorsementKey(_ kind: EndorsementKind) throws(TPMError) -> Bytes {
    try run { connection throws(TPMError) in
      let key: Handle = try connection.endorsementKey(kind)
      return try key.publicArea().marshalled()
    }
  }

  /// The manufacturer's certificate for the endorsement key, if the TPM stores one: DER, perhaps with padding.
  public func endorsementCertificate(_ kind: EndorsementKind) throws(TPMError) -> Bytes? {
    try run { connection throws(TPMError) in try connection.readPublicIndex(kind.certificateIndex) }
  }

  /// Recovers the secret that a CA wrapped with `MakeCredential`, which proves to the CA that the attestation
  /// key and the endorsement key are in one TPM. Both inputs come without their `TPM2B` length.
  public func activateCredential(
    _ credentialBlob: Bytes, encryptedSeed: Bytes, for attestationKey: Key, password: Secret,
    endorsement kind: EndorsementKind
  ) throws(TPMError) -> Secret {
    try attestationKey.require(.attestation)
    guard var credential = try? TPM2B_ID_OBJECT(credentialBlob, as: "credential"),
      var seed = try? TPM2B_ENCRYPTED_SECRET(encryptedSeed, as: "secret")
    else { throw .credentialRefused }
    return try run { connection throws(TPMError) in
      let policy: Session = try connection.endorsementPolicy()
      let secret = Output<TPM2B_DIGEST>()
      try attestationKey.authorized(by: password, on: connection) { subject throws(TPMError) in
        let endorsement: Handle = try connection.endorsementKey(kind)
        let code = ResponseCode(
          try Esys_ActivateCredential(
            connection.esys, subject, endorsement.raw, connection.session.encrypting(.response),
            policy.encrypting(.neither), none, &credential, &seed, &secret.pointer))
        guard !code.blamesParameter else { throw .credentialRefused }
        try code.check("activate a credential")
      }
      return Secret(try secret.value().bytes)
    }
  }
}

extension Connection {
  /// Small enough for any TPM to read at once.
  private static let chunkBytes: Int = 512

  fileprivate func endorsementKey(_ kind: TPM.EndorsementKind) throws(TPMError) -> Handle {
    try context.createPrimary(
      .endorsement(kind), under: ESYS_TR_RH_ENDORSEMENT, refusal: .endorsementPasswordSet)
  }

  fileprivate func endorsementPolicy() throws(TPMError) -> Session {
    let policy = try Session(TPM2_SE_POLICY, saltedTo: root)
    try ResponseCode(
      Esys_PolicySecret(
        esys, ESYS_TR_RH_ENDORSEMENT, policy.handle.raw, ESYS_TR_PASSWORD, none, none, nil, nil, nil, 0, nil,
        nil)
    ).check("use its endorsement key", refusal: .endorsementPasswordSet)
    return policy
  }

  /// Reads with the index's own empty password unless that would involve the lockout, and else as the owner.
  fileprivate func readPublicIndex(_ number: UInt32) throws(TPMError) -> Bytes? {
    guard let index = try context.existing(number) else { return nil }
    let area: TPMS_NV_PUBLIC = try index.nvPublic()
    let open: TPMA_NV = TPMA_NV_AUTHREAD | TPMA_NV_NO_DA
    let reader: ESYS_TR = area.attributes & open == open ? index.raw : ESYS_TR_RH_OWNER
    var content: Bytes = []
    for offset in stride(from: 0, to: Int(area.dataSize), by: Self.chunkBytes) {
      let count: Int = min(Self.chunkBytes, Int(area.dataSize) - offset)
      guard let chunk = try read(index, as: reader, offset: UInt16(offset), count: UInt16(count))
      else { return nil }
      content += chunk
    }
    return content
  }
}
