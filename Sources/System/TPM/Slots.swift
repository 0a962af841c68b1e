import CTSS
import ThumblatchModel

/// Slots are NV indices of 32 bytes, read and written whole with a password.
///
/// Each call looks its index up anew, because the first write changes the Name that every HMAC covers.
extension TPM {
  /// The indices that the TCG's registry leaves to the TPM's owner.
  private static let ownerRange: ClosedRange<UInt32> = 0x0180_0000...0x01bf_ffff
  /// Away from the first few, which other software takes without asking.
  private static let firstChoice: UInt32 = 0x0187_4c00

  /// Indices that nothing uses now. They are not reserved until they are defined.
  public func freeSlots(_ count: Int) throws(TPMError) -> [UInt32] {
    let used: Set<UInt32> = try run { connection throws(TPMError) in
      Set(try connection.context.handles(from: Self.firstChoice))
    }
    let free = (Self.firstChoice...Self.ownerRange.upperBound).lazy.filter { !used.contains($0) }
    return Array(free.prefix(max(0, count)))
  }

  /// The indices in the owner's range that have the size and attributes of a slot, whichever vault made them.
  public func slots() throws(TPMError) -> [UInt32] {
    try run { connection throws(TPMError) in try Self.slots(in: connection.context) }
  }

  /// The same, of a TPM that need not have been set up.
  public static func slots(tcti: String) throws(TPMError) -> [UInt32] { try slots(in: Context(TCTI(tcti))) }

  private static func slots(in context: Context) throws(TPMError) -> [UInt32] {
    var slots: [UInt32] = []
    for index in try context.handles(from: ownerRange.lowerBound) where ownerRange.contains(index) {
      if try context.existing(index)?.nvPublic().isSlot == true { slots.append(index) }
    }
    return slots
  }

  public func defineSlot(_ index: UInt32, password: Secret) throws(TPMError) {
    var auth = try TPM2B_AUTH(password: password)
    var area = TPM2B_NV_PUBLIC(size: 0, nvPublic: .slot(index))
    try withSlot(index) { connection, existing throws(TPMError) in
      guard existing == nil else { throw .slotTaken }
      var raw: ESYS_TR = none
      try ResponseCode(
        Esys_NV_DefineSpace(
          connection.esys, ESYS_TR_RH_OWNER, connection.session.encrypting(.command), none, none, &auth,
          &area,
          &raw)
      ).check("define a slot", refusal: .ownerPasswordSet)
      Esys_TR_Close(connection.esys, &raw)
    }
  }

  /// Nil only if the slot does not exist or was never written.
  public func readSlot(_ index: UInt32, password: Secret) throws(TPMError) -> Secret? {
    try withSlot(index) { connection, slot throws(TPMError) in
      guard let slot else { return nil }
      try slot.use(password: password)
      return try connection.read(slot, as: slot.raw, offset: 0, count: UInt16(secretBytes)).map(Secret.init)
    }
  }

  public func writeSlot(_ index: UInt32, _ value: Secret, password: Secret) throws(TPMError) {
    var data = try TPM2B_MAX_NV_BUFFER(exactly32: value.bytes, as: "slot's value")
    try withSlot(index) { connection, slot throws(TPMError) in
      guard let slot else { throw .slotMissing }
      try slot.use(password: password)
      try ResponseCode(
        Esys_NV_Write(
          connection.esys, slot.raw, slot.raw, connection.session.encrypting(.command), none, none, &data, 0)
      ).check("write a slot")
    }
  }

  /// Needs no password, and does nothing if the slot is gone. It refuses an index that is not a slot.
  public func undefineSlot(_ index: UInt32) throws(TPMError) {
    try withSlot(index) { connection, slot throws(TPMError) in
      guard let slot else { return }
      try ResponseCode(
        Esys_NV_UndefineSpace(
          connection.esys, ESYS_TR_RH_OWNER, slot.raw, connection.session.encrypting(.neither), none, none)
      ).check("remove a slot", refusal: .ownerPasswordSet)
      slot.forget()
    }
  }

  /// Trying a password on somebody else's index could count towards the lockout, so `body` sees only slots.
  private func withSlot<Value>(_ index: UInt32, _ body: (Connection, Handle?) throws(TPMError) -> Value)
    throws(TPMError) -> Value
  {
    guard Self.ownerRange.contains(index) else {
      throw .invalidArgument("0x\(String(index, radix: 16)) is not an NV index in the owner's range")
    }
    return try run { connection throws(TPMError) in
      let slot: Handle? = try connection.context.existing(index)
      guard try slot?.nvPublic().isSlot != false else { throw .slotTaken }
      return try body(connection, slot)
    }
  }
}

extension TPMS_NV_PUBLIC {
  private static let slotAttributes: TPMA_NV =
    TPMA_NV_AUTHREAD | TPMA_NV_AUTHWRITE | TPMA_NV_WRITEALL | TPMA_NV_NO_DA

  fileprivate static func slot(_ index: UInt32) -> TPMS_NV_PUBLIC {
    TPMS_NV_PUBLIC(
      nvIndex: index, nameAlg: TPM2_ALG_SHA256, attributes: slotAttributes, authPolicy: TPM2B_DIGEST(),
      dataSize: UInt16(secretBytes))
  }

  fileprivate var isSlot: Bool {
    attributes & ~TPMA_NV_WRITTEN == Self.slotAttributes && dataSize == secretBytes
  }
}

extension Handle {
  func nvPublic() throws(TPMError) -> TPMS_NV_PUBLIC {
    let area = Output<TPM2B_NV_PUBLIC>()
    try ResponseCode(Esys_NV_ReadPublic(context.esys, raw, none, none, none, &area.pointer, nil))
      .check("describe an NV index")
    return try area.value().nvPublic
  }
}

extension Connection {
  /// Nil if the index was never written. `reader` is the index itself or the owner.
  func read(_ index: Handle, as reader: ESYS_TR, offset: UInt16, count: UInt16) throws(TPMError) -> Bytes? {
    let data = Output<TPM2B_MAX_NV_BUFFER>()
    let code = ResponseCode(
      Esys_NV_Read(
        esys, reader, index.raw, try session.encrypting(.response), none, none, count, offset, &data.pointer))
    if code.cause == TSS_RC_NV_UNINITIALIZED { return nil }
    try code.check("read an NV index", refusal: reader == index.raw ? .wrongPassword : .ownerPasswordSet)
    return try data.value().bytes
  }
}
