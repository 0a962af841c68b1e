import TPM
import TestSupport
import Testing
import ThumblatchModel

@Suite struct LockoutTests {
  /// Uses every kind of object, with the right password and with a wrong one.
  private func useEverything(_ bench: Bench) throws {
    let (tpm, slot) = (bench.tpm, try bench.slot(holding: secret))
    #expect(try tpm.unseal(tpm.seal(secret)) == secret)
    #expect(try tpm.unseal(tpm.seal(secret, toPCRs: [7])) == secret)
    #expect(try tpm.readSlot(slot, password: password) == secret)
    #expect(throws: TPMError.wrongPassword) { try tpm.readSlot(slot, password: wrongPassword) }
    #expect(try bench.key(.agreement).agrees())
    let (key, signer) = (try bench.key(.signing), try bench.key(.attestation))
    #expect(throws: TPMError.wrongPassword) { try key.signs(password: wrongPassword) }
    #expect(try bench.certify(key, with: signer).certInfo.contains(digest))
    let (blob, seed) = try bench.chip.makeCredential(
      secret, name: signer.name(), endorsementKey: tpm.endorsementKey(.p256))
    #expect(
      try tpm.activateCredential(
        blob, encryptedSeed: seed, for: signer, password: password, endorsement: .p256)
        == secret)
  }

  /// Other software uses an index that has dictionary-attack protection, and the power fails.
  private func cutPowerAfterProtectedUse(_ chip: SoftwareTPM) throws {
    _ = try? chip.command(0x137, authorizing: [0x0100_0000, 0x0100_0000], sized([1]) + [0, 0])
    try chip.cutPower()
  }

  @Test func wrongPasswordsAndPowerCutsNeverCount() throws {
    let bench = try Bench()
    for _ in 0..<10 {
      try useEverything(bench)
      try bench.chip.cutPower()
    }
    #expect(try bench.tpm.information().lockoutCounter == 0)
  }

  @Test func worksWhileOtherSoftwareHasLockedTheTPMOut() throws {
    let bench = try Bench()
    try bench.chip.defineIndex(0x0100_0000, size: 1)
    let limit = try bench.tpm.information().lockoutLimit
    for _ in 0..<limit { try cutPowerAfterProtectedUse(bench.chip) }
    #expect(try bench.tpm.information().lockoutCounter == limit)
    try useEverything(bench)
  }
}
