import CTSS
import ThumblatchModel

/// An object, session or NV index known to ESYS. A transient one is flushed from the TPM when released.
final class Handle {
  let context: Context
  private(set) var raw: ESYS_TR
  private let transient: Bool

  init(_ raw: ESYS_TR, in context: Context, transient: Bool) {
    self.raw = raw
    self.context = context
    self.transient = transient
  }

  deinit {
    // After a reconnection the TPM may have given this handle's number to something else.
    guard context.esys != nil else { return }
    if transient { try? flush() }
    if raw != none { Esys_TR_Close(context.esys, &raw) }
  }

  func flush() throws(TPMError) {
    try ResponseCode(Esys_FlushContext(context.esys, raw)).check("unload an object")
    forget()
  }

  /// For a command after which ESYS has dropped its record.
  func forget() { raw = none }

  /// Sends nothing: later commands prove the password by HMAC.
  func use(password: Secret) throws(TPMError) {
    var auth = try TPM2B_AUTH(password: password)
    try ResponseCode(Esys_TR_SetAuth(context.esys, raw, &auth)).check("take a password")
  }

  /// ESYS hashes the public area that it salts sessions to, and does not take the TPM's word for the Name.
  func name() throws(TPMError) -> Bytes {
    let name = Output<TPM2B_NAME>()
    try ResponseCode(Esys_TR_GetName(context.esys, raw, &name.pointer)).check("name an object")
    return try name.value().bytes
  }

  func publicArea() throws(TPMError) -> TPMT_PUBLIC {
    let area = Output<TPM2B_PUBLIC>()
    try ResponseCode(Esys_ReadPublic(context.esys, raw, none, none, none, &area.pointer, nil, nil))
      .check("read a public key")
    return try area.value().publicArea
  }
}
