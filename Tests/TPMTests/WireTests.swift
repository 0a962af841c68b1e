import Cryptography
import Synchronization
import TPM
import TestSupport
import Testing
import ThumblatchModel

@Suite struct WireTests {
  private let chip: SoftwareTPM

  init() throws { chip = try SoftwareTPM() }

  @Test func noSecretOrPasswordCrossesInClear() throws {
    let tap = try Wiretap(before: chip)
    let bench = try Bench(chip, tcti: tap.tcti)
    let tpm = bench.tpm
    #expect(try tpm.unseal(tpm.seal(secret)) == secret)
    #expect(try tpm.unseal(tpm.seal(secret, toPCRs: [7])) == secret)
    #expect(try tpm.readSlot(bench.slot(holding: secret), password: password) == secret)
    let (key, signer) = (try bench.key(.signing), try bench.key(.attestation))
    #expect(try key.signs())
    _ = try bench.certify(key, with: signer)
    let (blob, seed) = try SoftwareTPM().makeCredential(
      secret, name: signer.name(), endorsementKey: tpm.endorsementKey(.p256))
    _ = try tpm.activateCredential(
      blob, encryptedSeed: seed, for: signer, password: password, endorsement: .p256)
    let shared = try bench.key(.agreement).sharedSecret(with: key.point, password: password)

    let exchanges = tap.take()
    let wire = exchanges.flatMap { $0.command + $0.response }
    #expect(wire.contains(key.point[1..<33]), "the tap sees what is public")
    for hidden in [secret, password, shared] { #expect(!wire.contains(hidden.bytes.prefix(8))) }
    // The keys of a session without a salt follow from what the tap has seen.
    let starts = exchanges.filter { $0.code == 0x176 }
    #expect(!starts.isEmpty && starts.allSatisfy { $0.command[10..<14] == [0x81, 0, 0, 1] })
  }

  @Test func signingAndAgreeingAreOneCommandEach() throws {
    let tap = try Wiretap(before: chip)
    let bench = try Bench(chip, tcti: tap.tcti)
    let signing = try bench.key(.signing)
    let agreement = try bench.key(.agreement)
    _ = tap.take()
    #expect(try signing.signs() && agreement.agrees() && signing.signs())
    #expect(tap.take().map(\.code) == [0x15d, 0x154, 0x15d])
  }

  @Test func aRootWithThePinnedNameButAnotherPointIsRefusedBeforeAnySession() throws {
    let name = try TPM.setUp(tcti: chip.tcti).rootName
    let other = try PrivateKey().publicKey()
    let tap = try Wiretap(before: chip) { command, send in
      var response = try send(command)
      if Wiretap.code(of: command) == 0x173 {
        let end = 12 + Int(response[11])
        response.replaceSubrange(end - 68..<end, with: sized(other.x) + sized(other.y))
      }
      return response
    }
    #expect(throws: TPMError.rootChanged) { try TPM(tcti: tap.tcti, rootName: name) }
    #expect(!tap.take().contains { $0.code == 0x176 })
  }

  @Test func aChangedAnswerIsAnErrorAndNotAValue() throws {
    let tap = try Wiretap(before: chip) { command, send in
      Wiretap.code(of: command) == 0x14e ? try send(command).flipping(20) : try send(command)
    }
    let bench = try Bench(chip, tcti: tap.tcti)
    let slot = try bench.slot(holding: secret)
    #expect(throws: TPMError.self) { try bench.tpm.readSlot(slot, password: password) }
    #expect(try bench.key(.signing).signs())
  }

  @Test(
    arguments: [
      (0x921, "lockout"), (0x923, "sparing its storage"), (0x101, "[0x101]"),
      (0xffff_ffff, "0xffffffff"),
    ] as [(UInt32, String)])
  func aSlotThatCannotBeReadIsNotEmpty(code: UInt32, text: String) throws {
    let tap = try Wiretap(before: chip) { Wiretap.code(of: $0) == 0x14e ? Wiretap.refusal(code) : try $1($0) }
    let bench = try Bench(chip, tcti: tap.tcti)
    let slot = try bench.slot(holding: secret)
    let error = try #require(throws: TPMError.self) { try bench.tpm.readSlot(slot, password: password) }
    #expect(error.description.contains(text))
    #expect((error == .lockedOut) == (code == 0x921))
  }

  @Test func unsealsWhileTheKernelExtendsAnotherPCR() throws {
    let interruptions = Mutex(3)
    let extend = try #require(
      Bytes(hex: "800200000041000001820000000a0000000940000009000000000000000001000b"))
    let tap = try Wiretap(before: chip) { command, send in
      if Wiretap.code(of: command) == 0x15e, interruptions.withLock({ exchange(&$0, with: $0 - 1) }) > 0 {
        _ = try send(extend + digest)
      }
      return try send(command)
    }
    let tpm = try TPM.setUp(tcti: tap.tcti)
    #expect(try tpm.unseal(tpm.seal(secret, toPCRs: [7])) == secret)
    #expect(tap.take().count { $0.code == 0x15e } == 4)
  }
}
