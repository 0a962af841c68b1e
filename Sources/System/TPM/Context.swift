import CTSS
import ThumblatchModel

/// An open TCTI and the ESYS context on it.
final class Context {
  private var transport: OpaquePointer?
  /// Nil once closed, which ESYS answers with an error.
  private(set) var esys: OpaquePointer?

  init(_ tcti: TCTI) throws(TPMError) {
    TPM.silenceLibraryLog()
    let code: UInt32 = Tss2_TctiLdr_Initialize(tcti.name, &transport)
    guard code == 0 else { throw .unreachable("\(tcti.name.quoted): \(ResponseCode(code).text)") }
    try ResponseCode(Esys_Initialize(&esys, transport, nil)).check("be opened")
    if !tcti.hasResourceManager { try flushLeftovers() }
  }

  deinit { close() }

  /// Sends nothing. Handles that are still loaded go with the resource manager's space, or at the next start.
  func close() {
    if esys != nil { Esys_Finalize(&esys) }
    if transport != nil { Tss2_TctiLdr_Finalize(&transport) }
  }

  private func flushLeftovers() throws(TPMError) {
    for type in [TPM2_HT_TRANSIENT, TPM2_HT_LOADED_SESSION] {
      for number in try handles(from: UInt32(type) << 24) {
        guard let leftover = try existing(number) else { continue }
        try leftover.flush()
      }
    }
  }

  /// What the TPM already holds under `number`, if anything.
  func existing(_ number: UInt32) throws(TPMError) -> Handle? {
    var raw: ESYS_TR = none
    let code = ResponseCode(Esys_TR_FromTPMPublic(esys, number, none, none, none, &raw))
    if code.cause == TSS_RC_HANDLE { return nil }
    try code.check("look up 0x\(String(number, radix: 16))")
    return Handle(raw, in: self, transient: false)
  }

  /// The handles in use from `first` to the end of its type, in ascending order.
  func handles(from first: UInt32) throws(TPMError) -> [UInt32] {
    var all: [UInt32] = []
    var next: UInt32 = first
    while true {
      let (data, more) = try capability(TPM2_CAP_HANDLES, from: next, count: 64)
      let page: [UInt32] = withUnsafeBytes(of: data.handles) {
        Array($0.bindMemory(to: UInt32.self).dropFirst().prefix(Int(data.handles.count)))
      }
      all += page
      guard more, let last = page.last, last >= next, last < first | 0xff_ffff else { return all }
      next = last + 1
    }
  }

  func property(_ property: UInt32) throws(TPMError) -> UInt32 {
    let list: TPML_TAGGED_TPM_PROPERTY = try capability(TPM2_CAP_TPM_PROPERTIES, from: property, count: 1)
      .data.tpmProperties
    guard list.count == 1, list.tpmProperty.0.property == property else { throw .incompleteAnswer }
    return list.tpmProperty.0.value
  }

  private func capability(_ kind: UInt32, from first: UInt32, count: UInt32) throws(TPMError)
    -> (data: TPMU_CAPABILITIES, more: Bool)
  {
    var more: TPMI_YES_NO = 0
    let answer = Output<TPMS_CAPABILITY_DATA>()
    try ResponseCode(Esys_GetCapability(esys, none, none, none, kind, first, count, &more, &answer.pointer))
      .check("describe itself")
    return (try answer.value().data, more != 0)
  }
}

/// No handle, or no session.
let none: ESYS_TR = ESYS_TR_NONE

/// The name of a way to reach a TPM, such as `device:/dev/tpmrm0` or `swtpm:path=SOCKET`.
struct TCTI {
  let name: String

  /// Given no name, the loader would try every TPM and simulator that it can think of.
  init(_ name: String) throws(TPMError) {
    guard name.first?.isLetter == true || name.hasPrefix("/") else {
      throw .invalidArgument("the tcti \(name.quoted) does not name a TPM, as device:/dev/tpmrm0 does")
    }
    self.name = name
  }

  var hasResourceManager: Bool { name.contains(":/dev/tpmrm") || name.hasPrefix("tabrmd") }
}
