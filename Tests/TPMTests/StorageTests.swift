import TPM
import TestSupport
import Testing
import ThumblatchModel

@Suite struct SealingTests {
  @Test func unsealsOnlyOnItsOwnTPM() throws {
    let bench = try Bench()
    let sealed = try bench.tpm.seal(secret)
    try bench.chip.extend(pcr: 7)
    #expect(try bench.tpm.unseal(sealed) == secret)
    #expect(try TPM.pcrs(of: sealed).isEmpty)
    let other = try Bench()
    #expect(throws: TPMError.foreignBlob) { try other.tpm.unseal(sealed) }
    #expect(throws: TPMError.foreignBlob) { try bench.tpm.loadKey(sealed) }
    #expect(throws: TPMError.invalidArgument("the secret is not 32 bytes")) {
      try bench.tpm.seal(Secret([1]))
    }
  }

  @Test(arguments: [0, 7, 11, 23])
  func aChangedPCRHasItsOwnError(pcr: Int) throws {
    let bench = try Bench()
    let sealed = try bench.tpm.seal(secret, toPCRs: [23, 7, 0, 11, 7])
    #expect(try TPM.pcrs(of: sealed) == [0, 7, 11, 23])
    try bench.chip.extend(pcr: 8)
    #expect(try bench.tpm.unseal(sealed) == secret)
    let before = try bench.tpm.value(ofPCR: pcr)
    try bench.chip.extend(pcr: pcr)
    #expect(try bench.tpm.value(ofPCR: pcr) != before)
    #expect(throws: TPMError.pcrsChanged) { try bench.tpm.unseal(sealed) }
    try bench.chip.cutPower()
    #expect(try bench.tpm.unseal(sealed) == secret)
  }

  @Test func getsThroughAFirmwareUpdate() throws {
    let bench = try Bench()
    let unbound = try bench.tpm.seal(bench.tpm.unseal(bench.tpm.seal(secret, toPCRs: [0])))
    try bench.chip.cutPower()
    try bench.chip.extend(pcr: 0)
    let rebound = try bench.tpm.seal(bench.tpm.unseal(unbound), toPCRs: [0])
    #expect(try bench.tpm.unseal(rebound) == secret)
    try bench.chip.cutPower()
    #expect(throws: TPMError.pcrsChanged) { try bench.tpm.unseal(rebound) }
  }

  @Test func theTPMItselfRefusesAPasswordInPlaceOfThePCRs() throws {
    let bench = try Bench()
    func unsealByPassword(_ blob: Bytes, publicBytes: Int) throws -> Bytes {
      let parts = sized(Bytes(blob[(4 + publicBytes)...])) + sized(Bytes(blob[4..<4 + publicBytes]))
      let handle = try bench.chip.command(0x157, authorizing: [SoftwareTPM.root], parts).prefix(4)
      defer { try? bench.chip.flush(handle) }
      return try bench.chip.command(0x15e, authorizing: [0x8000_0000 + UInt32(handle[3])])
    }
    #expect(try unsealByPassword(bench.tpm.seal(secret), publicBytes: 46).contains(secret.bytes))
    let refusal = #expect(throws: SoftwareTPM.Failure.self) {
      try unsealByPassword(bench.tpm.seal(secret, toPCRs: [7]), publicBytes: 78)
    }
    // TPM_RC_AUTH_UNAVAILABLE
    #expect(refusal?.reason.hasSuffix("0000012f") == true)
  }

  @Test func refusesPCRsThatTheTPMDoesNotHave() throws {
    let bench = try Bench(SoftwareTPM(setup: ["--pcr-banks", "sha1"]))
    for pcr in [7, 24, -1] {
      #expect(throws: TPMError.pcrUnavailable(pcr)) { try bench.tpm.seal(secret, toPCRs: [pcr]) }
    }
  }
}

@Suite struct SlotTests {
  @Test func keepsAValueFromDefinitionToRemoval() throws {
    let bench = try Bench()
    let (tpm, index) = (bench.tpm, try bench.tpm.freeSlots(1)[0])
    #expect(try tpm.readSlot(index, password: password) == nil)
    #expect(throws: TPMError.slotMissing) { try tpm.writeSlot(index, secret, password: password) }
    try tpm.defineSlot(index, password: password)
    #expect(throws: TPMError.slotTaken) { try tpm.defineSlot(index, password: password) }
    #expect(try tpm.readSlot(index, password: password) == nil)
    for value in [wrongPassword, secret] {
      try tpm.writeSlot(index, value, password: password)
      #expect(try tpm.readSlot(index, password: password) == value)
    }
    try bench.chip.cutPower()
    #expect(throws: TPMError.wrongPassword) { try tpm.readSlot(index, password: wrongPassword) }
    #expect(throws: TPMError.wrongPassword) { try tpm.writeSlot(index, password, password: wrongPassword) }
    #expect(try tpm.readSlot(index, password: password) == secret)
    #expect(try tpm.slots() == [index])
    try tpm.undefineSlot(index)
    try tpm.undefineSlot(index)
    #expect(try tpm.slots().isEmpty)
    try tpm.defineSlot(index, password: wrongPassword)
    #expect(try tpm.readSlot(index, password: wrongPassword) == nil)
  }

  @Test func leavesOtherIndicesAlone() throws {
    let bench = try Bench()
    let free = try bench.tpm.freeSlots(3)
    try bench.chip.defineIndex(free[1], size: 32)
    #expect(try bench.tpm.freeSlots(2) == [free[0], free[2]])
    #expect(try bench.tpm.slots().isEmpty)
    #expect(throws: TPMError.slotTaken) { try bench.tpm.undefineSlot(free[1]) }
    #expect(throws: TPMError.slotTaken) { try bench.tpm.readSlot(free[1], password: password) }
    #expect(throws: TPMError.invalidArgument("0x81000001 is not an NV index in the owner's range")) {
      try bench.tpm.undefineSlot(SoftwareTPM.root)
    }
    #expect(try bench.tpm.information().lockoutCounter == 0)
  }

  @Test func listsMoreSlotsThanOneAnswerHolds() throws {
    let bench = try Bench()
    let indices = try (0..<70).map { _ in try bench.slot() }
    #expect(try bench.tpm.slots() == indices)
  }

  @Test func namesAFullTPM() throws {
    let bench = try Bench()
    var index: UInt32 = 0x0100_0000
    for size: UInt16 in [2048, 32] {
      while (try? bench.chip.defineIndex(index, size: size)) != nil { index += 1 }
    }
    #expect(throws: TPMError.outOfSpace) { try bench.slot() }
  }

  @Test func onlyDefiningAndRemovingNeedTheOwner() throws {
    let bench = try Bench()
    let index = try bench.slot()
    try bench.chip.setPassword(of: SoftwareTPM.owner)
    try bench.tpm.writeSlot(index, secret, password: password)
    #expect(try bench.tpm.readSlot(index, password: password) == secret)
    #expect(throws: TPMError.ownerPasswordSet) { try bench.slot() }
    #expect(throws: TPMError.ownerPasswordSet) { try bench.tpm.undefineSlot(index) }
  }
}
