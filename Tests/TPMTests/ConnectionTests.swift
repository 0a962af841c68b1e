import Cryptography
import TestSupport
import Testing
import ThumblatchModel

@testable import TPM

@Suite struct ConnectionTests {
  /// TPMT_PUBLIC templates of storage keys, around their attributes.
  private func eccRoot(_ attributes: String) -> String {
    "0023000b\(attributes)000000060080004300100003001000000000"
  }
  private let rsaRoot = "0001000b00030472000000060080004300100800000000000000"

  @Test func makesTheRootOnceAndPinsIt() throws {
    let chip = try SoftwareTPM()
    let name = try TPM.setUp(tcti: chip.tcti).rootName
    #expect(try chip.handles(from: 0x8100_0000) == [SoftwareTPM.root])
    #expect(try chip.loaded() == (0, 0))
    #expect(try TPM.setUp(tcti: chip.tcti).rootName == name)
    #expect(try TPM(tcti: chip.tcti, rootName: name).rootName == name)
    #expect(throws: TPMError.rootChanged) { try TPM(tcti: chip.tcti, rootName: name.flipping(9)) }
    #expect(throws: TPMError.rootChanged) { try TPM(tcti: chip.tcti, rootName: []) }
  }

  @Test func leavesAnotherTPMUntouched() throws {
    let (bench, other) = (try Bench(), try SoftwareTPM())
    #expect(throws: TPMError.rootChanged) { try TPM(tcti: other.tcti, rootName: bench.tpm.rootName) }
    #expect(try other.handles(from: 0x8100_0000).isEmpty)
    #expect(try other.loaded() == (0, 0))
  }

  @Test func restoresAnEvictedRootButNoticesAClearedTPM() throws {
    let bench = try Bench()
    let sealed = try bench.tpm.seal(secret)
    try bench.chip.evictRoot()
    #expect(try bench.tpm.unseal(sealed) == secret)
    try bench.chip.clear()
    #expect(throws: TPMError.rootChanged) { try bench.tpm.unseal(sealed) }
  }

  @Test func adoptsTheRootOfOtherSoftware() throws {
    for template in [eccRoot("00030472"), rsaRoot] {
      let chip = try SoftwareTPM()
      try chip.installRoot(template: template)
      try chip.setPassword(of: SoftwareTPM.owner)
      #expect(try Bench(chip).key(.signing).signs())
    }
  }

  @Test func refusesARootThatCountsTowardsLockoutOrHasAPassword() throws {
    let (counting, guarded) = (try SoftwareTPM(), try SoftwareTPM())
    try counting.installRoot(template: eccRoot("00030072"))
    #expect(throws: TPMError.rootUnsuitable) { try TPM.setUp(tcti: counting.tcti) }
    try guarded.installRoot(template: eccRoot("00030472"), password: [1])
    #expect(throws: TPMError.rootUnsuitable) { try Bench(guarded).tpm.seal(secret) }
  }

  @Test func namesAnOwnerPassword() throws {
    let chip = try SoftwareTPM()
    try chip.setPassword(of: SoftwareTPM.owner)
    #expect(throws: TPMError.ownerPasswordSet) { try TPM.setUp(tcti: chip.tcti) }
  }

  @Test func wantsTheTCTINamed() throws {
    for name in ["", " ", ":"] { #expect(throws: TPMError.self) { try TCTI(name) } }
    #expect(try TCTI("device:/dev/tpmrm0").hasResourceManager)
    #expect(try !TCTI("device:/dev/tpm0").hasResourceManager)
  }

  @Test func saysWhenTheTPMIsGoneAndGoesOnWhenItIsBack() throws {
    let bench = try Bench()
    let (key, slot) = (try bench.key(.signing), try bench.slot(holding: secret))
    bench.chip.kill()
    for error in [
      #expect(throws: TPMError.self) { try key.signs() },
      #expect(throws: TPMError.self) { try bench.tpm.readSlot(slot, password: password) },
      #expect(throws: TPMError.self) { try TPM.setUp(tcti: bench.chip.tcti) },
    ] {
      #expect(error?.description.hasPrefix("the TPM cannot be reached") == true)
    }
    try bench.chip.start()
    #expect(try key.signs())
    #expect(try bench.tpm.readSlot(slot, password: password) == secret)
  }

  @Test func aKeyFromBeforeARestartDoesNotFlushItsSuccessor() throws {
    let bench = try Bench()
    var old: TPM.Key? = try bench.key(.signing)
    #expect(try old?.signs() == true)
    try bench.chip.cutPower()
    let new = try bench.key(.signing)
    old = nil
    #expect(try bench.chip.loaded() == (1, 1))
    #expect(try new.signs())
  }

  @Test func clearsWhatAKilledClientLeft() throws {
    let bench = try Bench()
    let keys = [try bench.key(.signing), try bench.key(.signing)]
    let sessions = try bench.tpm.run { connection throws(TPMError) in
      defer { connection.context.close() }
      return [try Session(0, saltedTo: connection.root), try Session(1, saltedTo: connection.root)]
    }
    #expect(try bench.chip.loaded() == (keys.count, sessions.count + 1))
    let next = try Bench(bench.chip)
    #expect(try bench.chip.loaded() == (0, 1))
    #expect(try next.key(.signing).signs())
  }

  @Test func twoClientsCanTakeTurns() throws {
    let first = try Bench()
    let second = try Bench(first.chip)
    let keys = [try first.key(.signing), try second.key(.signing)]
    for key in keys + keys { #expect(try key.signs()) }
  }

  @Test func describesItself() throws {
    let bench = try Bench()
    let information = try bench.tpm.information()
    #expect(information.manufacturer == "IBM")
    #expect(information.manufacturerID == 0x4942_4d00)
    #expect(information.model == "SW   TPM")
    #expect(information.firmwareVersion.wholeMatch(of: /[1-9]\d*(\.\d+){3}/) != nil)
    #expect(information.lockoutLimit > 0)
  }
}
