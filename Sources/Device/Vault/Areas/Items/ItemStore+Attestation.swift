import Audit
import Cryptography
import Gatekeeper
import TPM
import ThumblatchModel

/// The TPM's statement that a key was made in it and cannot leave it. It says nothing of any finger.
public struct Certification: Sendable {
  public let publicKey: PublicKey
  public let publicArea: Bytes
  public let certInfo: Bytes
  /// DER, by the attestation key.
  public let signature: Bytes
  public let attestationKey: PublicKey

  /// The configured chain in DER. It is empty unless it is for the key that signed, which a reset replaces.
  public func chain(among certificates: [Certificate]) -> [Bytes] {
    (try? certificates.first?.publicKey()) == attestationKey ? certificates.map(\.der) : []
  }
}

/// What a certificate authority needs to know before it vouches for the attestation key.
public struct AttestationIdentity: Sendable {
  public let publicKey: PublicKey
  public let publicArea: Bytes
  public let name: Bytes
  public let endorsementIsRSA: Bool
  public let endorsementKey: Bytes
  public let endorsementCertificate: Bytes?
  public let manufacturerID: UInt32
  public let model: String
  public let firmwareVersion: String
}

extension ItemStore {
  public func attest(_ grant: consuming Grant, digest: Bytes) throws(ThumblatchError) -> Certification {
    let terms: Terms = try vault.accept(grant)
    let (key, item) = try vault.managed(under: terms)
    let certification: Certification = try vault.withStore { store in
      try store.tpmAnchor().certify(vault.load(item.current(), of: key, in: store), digest: digest)
    }
    try vault.logUse(.attest, under: terms)
    return certification
  }

  public func attestationIdentity(_ grant: consuming Grant) throws(ThumblatchError) -> AttestationIdentity {
    guard try vault.accept(grant).deed == .inspect else { throw .wrongGrant }
    return try vault.withStore { store in
      let anchor: TPMAnchor = try store.tpmAnchor()
      let (key, chip, kind) = (
        try anchor.attestationKey().key, try anchor.tpm.information(), try anchor.endorsementKind()
      )
      return try AttestationIdentity(
        publicKey: PublicKey(fromTPM: key.point), publicArea: key.publicArea, name: key.name(),
        endorsementIsRSA: kind == .rsa2048, endorsementKey: anchor.tpm.endorsementKey(kind),
        endorsementCertificate: anchor.tpm.endorsementCertificate(kind), manufacturerID: chip.manufacturerID,
        model: chip.model, firmwareVersion: chip.firmwareVersion)
    }
  }

  /// Opens an authority's challenge, which shows it that both keys are in one TPM.
  public func activate(_ grant: consuming Grant, credential: Bytes, seed: Bytes) throws(ThumblatchError)
    -> Secret
  {
    guard try vault.accept(grant).deed == .inspect else { throw .wrongGrant }
    return try vault.withStore { store in
      let anchor: TPMAnchor = try store.tpmAnchor()
      let attester: TPMKey = try anchor.attestationKey()
      do {
        return try anchor.tpm.activateCredential(
          credential, encryptedSeed: seed, for: attester.key, password: attester.password,
          endorsement: anchor.endorsementKind())
      } catch TPMError.credentialRefused, TPMError.invalidArgument {
        throw ThumblatchError(
          .cannotDecrypt, "The credential is damaged, or was made for another TPM or attestation key.")
      }
    }
  }
}

extension Store {
  func tpmAnchor() throws -> TPMAnchor {
    guard let anchor = anchor as? TPMAnchor else {
      throw ThumblatchError(.notPermitted, "This needs a TPM, and this vault has the file anchor.")
    }
    return anchor
  }
}

extension TPMAnchor {
  func certify(_ loaded: any LoadedKey, digest: Bytes) throws -> Certification {
    guard let subject = loaded as? TPMKey else {
      throw ThumblatchError(
        .notPermitted, "An exportable key is a software key, so the TPM cannot vouch for it.")
    }
    let attester: TPMKey = try attestationKey()
    let statement: TPM.Certification = try tpm.certify(
      subject.key, password: subject.password, with: attester.key, attestationPassword: attester.password,
      qualifyingData: digest)
    return try Certification(
      publicKey: PublicKey(fromTPM: subject.key.point), publicArea: statement.publicArea,
      certInfo: statement.certInfo,
      signature: statement.signature.der(), attestationKey: PublicKey(fromTPM: attester.key.point))
  }

  /// P-256, unless the manufacturer certified only the RSA key.
  fileprivate func endorsementKind() throws -> TPM.EndorsementKind {
    try tpm.endorsementCertificate(.p256) == nil && tpm.endorsementCertificate(.rsa2048) != nil
      ? .rsa2048 : .p256
  }
}
