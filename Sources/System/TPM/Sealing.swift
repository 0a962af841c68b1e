import CTSS
import ThumblatchModel

extension TPM {
  /// Encrypts 32 bytes so that only this TPM gives them back, and only while `pcrs` hold what they hold now.
  ///
  /// To get through a firmware update, seal without PCRs before it and with them afterwards. The TPM cannot
  /// revoke a blob: a copy of the one without PCRs goes on opening on this TPM.
  public func seal(_ secret: Secret, toPCRs pcrs: [Int] = []) throws(TPMError) -> Bytes {
    let set = try PCRSet(pcrs)
    let sensitive = TPMS_SENSITIVE_CREATE(
      userAuth: TPM2B_AUTH(), data: try TPM2B_SENSITIVE_DATA(exactly32: secret.bytes, as: "secret"))
    // A policy silently leaves out the registers that the TPM does not have, and would then bind to nothing.
    for index in set.indices { _ = try value(ofPCR: index) }
    return try run { connection throws(TPMError) in
      let policy: TPM2B_DIGEST? = set.indices.isEmpty ? nil : try connection.policyDigest(of: set)
      return try connection.create(.sealed(policy: policy), sensitive: sensitive, pcrs: set).bytes()
    }
  }

  public func unseal(_ blob: Bytes) throws(TPMError) -> Secret {
    let parsed = try Blob(parsing: blob)
    guard parsed.publicArea.type == TPM2_ALG_KEYEDHASH else { throw .foreignBlob }
    return try run { connection throws(TPMError) in try connection.unseal(parsed) }
  }

  /// The registers that a blob from `seal` is bound to, in ascending order.
  public static func pcrs(of blob: Bytes) throws(TPMError) -> [Int] { try Blob(parsing: blob).pcrs.indices }

  /// A register of the SHA-256 bank. All zeros means that nothing was measured, so sealing to it binds nothing.
  public func value(ofPCR index: Int) throws(TPMError) -> Bytes {
    var selection: TPML_PCR_SELECTION = try PCRSet([index]).selection
    return try run { connection throws(TPMError) in
      let answer = Output<TPML_DIGEST>()
      try ResponseCode(
        Esys_PCR_Read(connection.esys, none, none, none, &selection, nil, nil, &answer.pointer)
      )
      .check("read a PCR")
      let values: TPML_DIGEST = try answer.value()
      guard values.count == 1 else { throw .pcrUnavailable(index) }
      return values.digests.0.bytes
    }
  }
}

extension Connection {
  private static let unsealAttempts: Int = 8

  fileprivate func unseal(_ blob: Blob) throws(TPMError) -> Secret {
    let object: Handle = try load(blob)
    let secret = Output<TPM2B_SENSITIVE_DATA>()
    var code = ResponseCode(TSS_RC_PCR_CHANGED)
    // Extending any register, as the kernel's IMA does at any time, voids a policy session that is under way.
    for _ in 0..<Self.unsealAttempts where code.cause == TSS_RC_PCR_CHANGED {
      let proof: Session = blob.pcrs.indices.isEmpty ? session : try policySession(for: blob.pcrs)
      code = ResponseCode(
        Esys_Unseal(esys, object.raw, try proof.encrypting(.response), none, none, &secret.pointer))
    }
    guard code.cause != TSS_RC_POLICY_FAIL else { throw .pcrsChanged }
    try code.check("unseal")
    return Secret(try secret.value().bytes)
  }

  /// The shared session comes along so that its HMAC covers the selection and the digest.
  fileprivate func policyDigest(of pcrs: PCRSet) throws(TPMError) -> TPM2B_DIGEST {
    let policy: Session = try policySession(for: pcrs)
    let digest = Output<TPM2B_DIGEST>()
    try ResponseCode(
      Esys_PolicyGetDigest(
        esys, policy.handle.raw, session.encrypting(.response), none, none, &digest.pointer)
    ).check("compute a policy")
    return try digest.value()
  }

  private func policySession(for pcrs: PCRSet) throws(TPMError) -> Session {
    let policy = try Session(TPM2_SE_POLICY, saltedTo: root)
    var (present, selection) = (TPM2B_DIGEST(), pcrs.selection)
    try ResponseCode(
      Esys_PolicyPCR(esys, policy.handle.raw, session.encrypting(.command), none, none, &present, &selection)
    ).check("check its PCRs")
    return policy
  }
}
