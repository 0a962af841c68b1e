import CTSS
import ThumblatchModel

/// A context whose root key has been checked, and the one session that its commands share.
struct Connection {
  private static let rootHandle: UInt32 = 0x8100_0001

  let context: Context
  let root: Handle
  let rootName: Bytes
  let session: Session

  var esys: OpaquePointer? { context.esys }

  /// With no pinned Name it takes any suitable root key.
  init(_ tcti: TCTI, pinned: Bytes?) throws(TPMError) {
    context = try Context(tcti)
    root = try Self.findRoot(in: context, pinned: pinned)
    rootName = try root.name()
    guard pinned == nil || pinned == rootName else { throw .rootChanged }
    guard try root.publicArea().canBeStorageRoot else { throw .rootUnsuitable }
    session = try Session(TPM2_SE_HMAC, saltedTo: root)
  }

  /// The same template gives the same key until the TPM is cleared, so a root that was only evicted comes back.
  private static func findRoot(in context: Context, pinned: Bytes?) throws(TPMError) -> Handle {
    if let root = try context.existing(rootHandle) { return root }
    let made: Handle = try context.createPrimary(
      .storageRoot, under: ESYS_TR_RH_OWNER, refusal: .ownerPasswordSet)
    if let pinned, try made.name() != pinned { throw .rootChanged }
    var raw: ESYS_TR = none
    try ResponseCode(
      Esys_EvictControl(
        context.esys, ESYS_TR_RH_OWNER, made.raw, ESYS_TR_PASSWORD, none, none, rootHandle, &raw)
    ).check("keep its root key", refusal: .ownerPasswordSet)
    return Handle(raw, in: context, transient: false)
  }

  func create(_ template: TPMT_PUBLIC, sensitive: TPMS_SENSITIVE_CREATE, pcrs: PCRSet) throws(TPMError)
    -> Blob
  {
    var secrets = TPM2B_SENSITIVE_CREATE(size: 0, sensitive: sensitive)
    var area = TPM2B_PUBLIC(size: 0, publicArea: template)
    var (noData, noPCRs) = (TPM2B_DATA(), TPML_PCR_SELECTION())
    let (privateArea, publicArea) = (Output<TPM2B_PRIVATE>(), Output<TPM2B_PUBLIC>())
    try ResponseCode(
      Esys_Create(
        esys, root.raw, session.encrypting(.command), none, none, &secrets, &area, &noData, &noPCRs,
        &privateArea.pointer, &publicArea.pointer, nil, nil, nil)
    ).check("make an object", refusal: .rootUnsuitable)
    return try Blob(
      pcrs: pcrs, publicArea: publicArea.value().publicArea, privateArea: privateArea.value().bytes)
  }

  func load(_ blob: Blob) throws(TPMError) -> Handle {
    guard var privateArea = try? TPM2B_PRIVATE(blob.privateArea, as: "blob") else { throw .foreignBlob }
    var publicArea = TPM2B_PUBLIC(size: 0, publicArea: blob.publicArea)
    var raw: ESYS_TR = none
    let code = ResponseCode(
      Esys_Load(esys, root.raw, try session.encrypting(.neither), none, none, &privateArea, &publicArea, &raw)
    )
    guard !code.blamesParameter else { throw .foreignBlob }
    try code.check("load an object", refusal: .rootUnsuitable)
    return Handle(raw, in: context, transient: true)
  }
}

extension Context {
  /// Uses the hierarchy's empty password. Nothing secret is sent or received.
  func createPrimary(_ template: TPMT_PUBLIC, under hierarchy: ESYS_TR, refusal: TPMError) throws(TPMError)
    -> Handle
  {
    var area = TPM2B_PUBLIC(size: 0, publicArea: template)
    var (noSecrets, noData, noPCRs) = (TPM2B_SENSITIVE_CREATE(), TPM2B_DATA(), TPML_PCR_SELECTION())
    var raw: ESYS_TR = none
    try ResponseCode(
      Esys_CreatePrimary(
        esys, hierarchy, ESYS_TR_PASSWORD, none, none, &noSecrets, &area, &noData, &noPCRs, &raw, nil, nil,
        nil, nil)
    ).check("make a primary key", refusal: refusal)
    return Handle(raw, in: self, transient: true)
  }
}
