import CTSS

/// A session salted to the root key, so that only this process and the TPM know its keys.
struct Session {
  /// Whose first parameter is encrypted; the HMAC always covers both. Only what is secret is encrypted,
  /// because tpm2-tss 3.2 sets OpenSSL up anew for every hash and cipher, which costs more than they do.
  enum Encryption {
    case neither, command, response

    fileprivate var attributes: TPMA_SESSION {
      switch self {
      case .neither: 0
      case .command: TPMA_SESSION_DECRYPT
      case .response: TPMA_SESSION_ENCRYPT
      }
    }
  }

  let handle: Handle

  init(_ type: TPM2_SE, saltedTo root: Handle) throws(TPMError) {
    var cipher = TPMT_SYM_DEF(
      algorithm: TPM2_ALG_AES, keyBits: .init(aes: 128), mode: .init(aes: TPM2_ALG_CFB))
    var raw: ESYS_TR = none
    try ResponseCode(
      Esys_StartAuthSession(
        root.context.esys, root.raw, none, none, none, none, nil, type, &cipher, TPM2_ALG_SHA256, &raw)
    ).check("start a session")
    handle = Handle(raw, in: root.context, transient: true)
  }

  /// The session, ready for one command.
  func encrypting(_ encryption: Encryption) throws(TPMError) -> ESYS_TR {
    let attributes: TPMA_SESSION = encryption.attributes | TPMA_SESSION_CONTINUESESSION
    try ResponseCode(Esys_TRSess_SetAttributes(handle.context.esys, handle.raw, attributes, 0xff))
      .check("set up a session")
    return handle.raw
  }
}
