import FoundationEssentials
import ThumblatchModel

public struct AttestKey: ItemMethod {
  public typealias Reply = KeyAttestation
  public static let summary: String = "The TPM's statement that a key was made in it and cannot leave it."
  public var name: String
  public var owner: OwnerKind?
  public var forUser: String?
  /// The verifier's challenge. The statement holds its SHA-256.
  public var data: Data

  public init(name: String, owner: OwnerKind? = nil, forUser: String? = nil, data: Data) {
    self.name = name
    self.owner = owner
    self.forUser = forUser
    self.data = data
  }
}

public struct KeyAttestation: Codable, Sendable {
  /// PEM.
  public var publicKey: String
  /// The key's TPMT_PUBLIC.
  public var publicArea: Data
  /// A TPMS_ATTEST.
  public var certInfo: Data
  /// DER, by the attestation key over `cert_info`.
  public var signature: Data
  /// PEM.
  public var attestationKey: String
  /// The attestation key's chain, in DER, where one is configured.
  public var certificates: [Data]

  public init(
    publicKey: String, publicArea: Data, certInfo: Data, signature: Data, attestationKey: String,
    certificates: [Data]
  ) {
    self.publicKey = publicKey
    self.publicArea = publicArea
    self.certInfo = certInfo
    self.signature = signature
    self.attestationKey = attestationKey
    self.certificates = certificates
  }
}

public struct GetAttestationKey: Method {
  public typealias Reply = AttestationKey
  public static let summary: String =
    "What a certificate authority needs to certify the TPM's attestation key."

  public init() {}
}

public struct AttestationKey: Codable, Sendable {
  /// PEM.
  public var publicKey: String
  /// TPMT_PUBLIC.
  public var publicArea: Data
  /// The TPM's Name for it.
  public var name: Data
  public var endorsement: EndorsementKind
  /// TPMT_PUBLIC.
  public var endorsementKey: Data
  /// DER, where the manufacturer stored one.
  public var endorsementCertificate: Data?
  /// As certificates write it, such as `id:49465800`.
  public var manufacturer: String
  public var model: String
  public var firmwareVersion: String

  public init(
    publicKey: String, publicArea: Data, name: Data, endorsement: EndorsementKind, endorsementKey: Data,
    endorsementCertificate: Data? = nil, manufacturer: String, model: String, firmwareVersion: String
  ) {
    self.publicKey = publicKey
    self.publicArea = publicArea
    self.name = name
    self.endorsement = endorsement
    self.endorsementKey = endorsementKey
    self.endorsementCertificate = endorsementCertificate
    self.manufacturer = manufacturer
    self.model = model
    self.firmwareVersion = firmwareVersion
  }
}

public enum EndorsementKind: String, Keyword {
  case p256, rsa2048
}

public struct ActivateCredential: Method {
  public typealias Reply = Released
  public static let summary: String =
    "Opens an authority's TPM2_MakeCredential challenge, which only this TPM can."
  /// The TPM2B_ID_OBJECT's contents.
  public var credential: Data
  /// The TPM2B_ENCRYPTED_SECRET's contents.
  public var secret: Data

  public init(credential: Data, secret: Data) {
    self.credential = credential
    self.secret = secret
  }
}
