import Cryptography
import EventLoop
import FoundationEssentials
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Evidence that a key lives in the TPM.
@ServiceActor
struct Attestation {
  let vault: ItemStore
  let runner: GateRunner
  let items: ItemAccess
  let settings: LiveSettings

  var routes: [APIRoute] {
    [APIRoute(attestKey), APIRoute(attestationKey), APIRoute(activateCredential)]
  }

  func attestKey(_ request: AttestKey, _ call: Call) async throws -> KeyAttestation {
    let digest: Bytes = sha256(try request.data.checked(as: "challenge"))
    let (key, item) = try items.find(.key, request, call)
    let proof: Certification = try await vault.attest(
      runner.authorize(.manage(key, item.policy), for: call), digest: digest)
    return KeyAttestation(
      publicKey: proof.publicKey.pem, publicArea: Data(proof.publicArea), certInfo: Data(proof.certInfo),
      signature: Data(proof.signature),
      attestationKey: proof.attestationKey.pem,
      certificates: proof.chain(among: settings.vault.attestationCertificates).map { Data($0) })
  }

  func attestationKey(_ request: GetAttestationKey, _ call: Call) async throws -> AttestationKey {
    let identity: AttestationIdentity = try await vault.attestationIdentity(
      runner.authorize(.inspect, for: call))
    return AttestationKey(
      publicKey: identity.publicKey.pem, publicArea: Data(identity.publicArea), name: Data(identity.name),
      endorsement: identity.endorsementIsRSA ? .rsa2048 : .p256,
      endorsementKey: Data(identity.endorsementKey),
      endorsementCertificate: identity.endorsementCertificate.map { Data($0) },
      manufacturer: "id:" + Bytes(bigEndian: identity.manufacturerID).hex.uppercased(), model: identity.model,
      firmwareVersion: identity.firmwareVersion)
  }

  func activateCredential(_ request: ActivateCredential, _ call: Call) async throws -> Released {
    let opened: Secret = try await vault.activate(
      runner.authorize(.inspect, for: call), credential: Bytes(request.credential),
      seed: Bytes(request.secret))
    return Released(data: Data(opened.bytes))
  }

}
