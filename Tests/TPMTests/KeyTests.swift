import Cryptography
import TPM
import TestSupport
import Testing
import ThumblatchModel

@Suite struct KeyTests {
  private let bench: Bench

  init() throws { bench = try Bench() }

  @Test func signsOnlyWithItsPasswordAndOnItsTPM() throws {
    let (blob, point) = try bench.tpm.createKey(for: .signing, password: password)
    let key = try bench.tpm.loadKey(blob)
    #expect(key.point == point)
    // fixedTPM, fixedParent, sensitiveDataOrigin, userWithAuth, noDA and sign
    #expect(key.publicArea[4..<8] == [0, 4, 4, 0x72])
    #expect(try key.signs())
    #expect(throws: TPMError.wrongPassword) { try key.signs(password: wrongPassword) }
    #expect(try key.signs())
    let other = try Bench()
    #expect(throws: TPMError.foreignBlob) { try other.tpm.loadKey(blob) }
    #expect(throws: TPMError.foreignBlob) { try bench.tpm.unseal(blob) }
  }

  @Test func decryptsECIES() throws {
    let key = try bench.key(.agreement)
    let sealed = try ECIES.encrypt(message, to: #require(PublicKey(x963: key.point)), variableIV: true)
    let parsed = try #require(ECIES.Message(parsing: sealed))
    let shared = try key.sharedSecret(with: parsed.ephemeral.x963, password: password)
    #expect(parsed.open(sharedSecret: shared, variableIV: true) == message)
    #expect(throws: TPMError.wrongPassword) { try key.agrees(password: wrongPassword) }
  }

  @Test func refusesBadArguments() throws {
    let (signing, agreement) = (try bench.key(.signing), try bench.key(.agreement))
    #expect(throws: TPMError.invalidArgument("the key is for signing, not for agreement")) {
      try signing.agrees()
    }
    #expect(throws: TPMError.invalidArgument("the key is for agreement, not for signing")) {
      try agreement.signs()
    }
    #expect(throws: TPMError.invalidArgument("the digest is not 32 bytes")) {
      try signing.sign(digest: [], password: password)
    }
    #expect(throws: TPMError.invalidArgument("the password is not 32 bytes")) {
      try bench.tpm.createKey(for: .signing, password: Secret([]))
    }
    for point in [[], signing.point.flipping(64), [4] + Bytes(repeating: 0, count: 64)] {
      #expect(throws: TPMError.invalidArgument("the peer's key is not an uncompressed point on P-256")) {
        try agreement.sharedSecret(with: point, password: password)
      }
    }
  }

  @Test(arguments: [1, 2, 31])
  func passwordsMayEndInZeros(zeros: Int) throws {
    let password = Secret(password.bytes.dropLast(zeros) + Bytes(repeating: 0, count: zeros))
    #expect(try bench.key(.signing, password: password).signs(password: password))
    #expect(try bench.key(.agreement, password: password).agrees(password: password))
    let slot = try bench.slot(holding: secret, password: password)
    #expect(try bench.tpm.readSlot(slot, password: password) == secret)
  }

  @Test func refusesEveryDamagedBlob() throws {
    let key = try bench.tpm.createKey(for: .signing, password: password).blob
    let sealed = try bench.tpm.seal(secret)
    let readers: [(Bytes, (Bytes) throws -> Any)] = [(key, bench.tpm.loadKey), (sealed, bench.tpm.unseal)]
    for (blob, read) in readers {
      for index in blob.indices {
        #expect(throws: TPMError.foreignBlob, "cut at \(index)") { try read(Bytes(blob[..<index])) }
        #expect(throws: TPMError.foreignBlob, "flip at \(index)") { try read(blob.flipping(index)) }
      }
      for extra in [1, 70_000] {
        #expect(throws: TPMError.foreignBlob) { try read(blob + Bytes(repeating: 0, count: extra)) }
      }
      #expect(throws: TPMError.newerBlob) { try read([2] + blob.dropFirst()) }
    }
    #expect(try bench.chip.loaded() == (0, 1))
  }

  @Test func holdsMoreKeysThanTheTPMHasPlaces() throws {
    let keys = try (0..<5).map { _ in try bench.key(.signing) }
    let signer = try bench.key(.attestation)
    for key in keys {
      #expect(try key.signs())
      #expect(try bench.certify(key, with: signer).publicArea == key.publicArea)
    }
  }

  @Test func nothingStaysLoadedAfterHundredsOfOperationsAndErrors() throws {
    let (tpm, held) = (bench.tpm, try bench.key(.signing))
    let (slot, stale) = (try bench.slot(holding: secret), try tpm.seal(secret, toPCRs: [7]))
    try bench.chip.extend(pcr: 7)
    let steps: [(expected: TPMError?, run: () throws -> Any?)] = [
      (nil, { try bench.key(.signing).signs() }),
      (nil, { try bench.key(.agreement).agrees() }),
      (nil, { try tpm.unseal(tpm.seal(secret, toPCRs: [7])) }),
      (nil, { try tpm.writeSlot(slot, secret, password: password) }),
      (nil, { try bench.certify(held, with: bench.key(.attestation)) }),
      (nil, { try tpm.endorsementKey(.p256) }),
      (.pcrsChanged, { try tpm.unseal(stale) }),
      (.foreignBlob, { try tpm.unseal(stale.flipping(stale.count - 1)) }),
      (.wrongPassword, { try bench.key(.signing).signs(password: wrongPassword) }),
      (.wrongPassword, { try tpm.readSlot(slot, password: wrongPassword) }),
      (.wrongPassword, { try bench.certify(held, with: bench.key(.attestation, password: wrongPassword)) }),
    ]
    for _ in 0..<12 {
      for step in steps {
        var thrown: TPMError?
        do { _ = try step.run() } catch let error as TPMError { thrown = error }
        #expect(thrown == step.expected)
        // Signing loads the held key again if need be. A new connection would hide a leak, so count first.
        let (objects, sessions) = try bench.chip.loaded()
        #expect(objects == 1 || (objects == 0 && step.expected == .wrongPassword))
        #expect(sessions == 1)
        #expect(try held.signs())
      }
    }
  }
}
