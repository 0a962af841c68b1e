import Cryptography
import Foundation
import TPM
import TestSupport
import Testing
import ThumblatchModel

@Suite struct AttestationTests {
  @Test func certifiesAKeyForTheGivenData() throws {
    let bench = try Bench()
    let (key, signer) = (try bench.key(.signing), try bench.key(.attestation, password: secret))
    let proof = try bench.tpm.certify(
      key, password: password, with: signer, attestationPassword: secret, qualifyingData: digest)
    #expect(try signer.verifies(proof.signature, of: proof.certInfo))
    // TPM_GENERATED_VALUE and TPM_ST_ATTEST_CERTIFY
    #expect(proof.certInfo.starts(with: [0xff, 0x54, 0x43, 0x47, 0x80, 0x17]))
    #expect(proof.certInfo.contains(sized(digest)))
    #expect(proof.certInfo.contains(sized([0, 0x0b] + sha256(proof.publicArea))))
    #expect(proof.publicArea.contains(key.point[1..<33]))
    #expect(try signer.name() == [0, 0x0b] + sha256(signer.publicArea))
    // The attestation key is restricted, so that nobody can make it sign a statement of their own.
    #expect(signer.publicArea[4..<8] == [0, 5, 4, 0x72])
    #expect(throws: TPMError.invalidArgument("the key is for signing, not for attestation")) {
      try bench.certify(key, with: key)
    }
  }

  @Test(arguments: TPM.EndorsementKind.allCases)
  func activatesOnlyItsOwnCredential(kind: TPM.EndorsementKind) throws {
    let (bench, authority) = (try Bench(), try SoftwareTPM())
    let (signer, other) = (try bench.key(.attestation), try bench.key(.attestation))
    let (blob, seed) = try authority.makeCredential(
      secret, name: signer.name(), endorsementKey: bench.tpm.endorsementKey(kind))
    func activate(_ blob: Bytes, for key: TPM.Key) throws -> Secret {
      try bench.tpm.activateCredential(
        blob, encryptedSeed: seed, for: key, password: password, endorsement: kind)
    }
    #expect(try activate(blob, for: signer) == secret)
    #expect(throws: TPMError.credentialRefused) { try activate(blob, for: other) }
    for damaged in [blob.flipping(5), [], Bytes(repeating: 0, count: 1000)] {
      #expect(throws: TPMError.credentialRefused) { try activate(damaged, for: signer) }
    }
    try bench.chip.setPassword(of: SoftwareTPM.endorsement)
    #expect(throws: TPMError.endorsementPasswordSet) { try activate(blob, for: signer) }
    #expect(throws: TPMError.endorsementPasswordSet) { try bench.tpm.endorsementKey(kind) }
  }

  @Test func theManufacturersCertificateNamesTheEndorsementKey() throws {
    let folder = try TemporaryFolder()
    let files = [
      "setup": """
      create_certs_tool = /usr/bin/swtpm_localca
      create_certs_tool_config = \(folder.path)/ca
      create_certs_tool_options = /dev/null
      """,
      "ca": """
      statedir = \(folder.path)
      signingkey = \(folder.path)/key.pem
      issuercert = \(folder.path)/issuer.pem
      certserial = \(folder.path)/serial
      """,
    ]
    for (name, text) in files {
      try Data((text + "\n").utf8).write(to: URL(filePath: "\(folder.path)/\(name)"))
    }
    let bench = try Bench(SoftwareTPM(setup: ["--config", "\(folder.path)/setup", "--create-ek-cert"]))
    let stored = try #require(try bench.tpm.endorsementCertificate(.rsa2048))
    let modulus = try bench.tpm.endorsementKey(.rsa2048).suffix(256)
    #expect(try #require(Certificate(der: stored)).der.contains(modulus))
    #expect(try bench.tpm.endorsementCertificate(.p256) == nil)
  }

  @Test func readsAsTheOwnerACertificateWhoseIndexWouldCountTowardsLockout() throws {
    let bench = try Bench()
    let (index, content): (UInt32, Bytes) = (0x01c0_000a, (0..<700).map { UInt8($0 % 251) })
    try bench.chip.defineIndex(index, size: 700)
    #expect(try bench.tpm.endorsementCertificate(.p256) == nil)
    try bench.chip.command(0x137, authorizing: [SoftwareTPM.owner, index], sized(content) + [0, 0])
    #expect(try bench.tpm.endorsementCertificate(.p256) == content)
    try bench.chip.cutPower()
    #expect(try bench.tpm.information().lockoutCounter == 0)
  }
}
