import CTSS

/// The public areas from which the TPM makes its objects.
extension TPMT_PUBLIC {
  private static let bound: TPMA_OBJECT = TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT
  private static let generated: TPMA_OBJECT = bound | TPMA_OBJECT_SENSITIVEDATAORIGIN
  private static let parent: TPMA_OBJECT = TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_DECRYPT
  /// Without noDA, each power cut after a use would count towards the lockout of the whole TPM.
  private static let byPassword: TPMA_OBJECT = TPMA_OBJECT_USERWITHAUTH | TPMA_OBJECT_NODA
  private static let root: TPMA_OBJECT = generated | parent | byPassword

  private static var aes128CFB: TPMT_SYM_DEF_OBJECT {
    TPMT_SYM_DEF_OBJECT(algorithm: TPM2_ALG_AES, keyBits: .init(aes: 128), mode: .init(aes: TPM2_ALG_CFB))
  }

  private init(_ type: TPM2_ALG_ID, _ attributes: TPMA_OBJECT) {
    self.init()
    self.type = type
    nameAlg = TPM2_ALG_SHA256
    objectAttributes = attributes
  }

  private init(p256 attributes: TPMA_OBJECT) {
    self.init(TPM2_ALG_ECC, attributes)
    parameters.eccDetail.symmetric.algorithm = TPM2_ALG_NULL
    parameters.eccDetail.scheme.scheme = TPM2_ALG_NULL
    parameters.eccDetail.curveID = TPM2_ECC_NIST_P256
    parameters.eccDetail.kdf.scheme = TPM2_ALG_NULL
  }

  static var storageRoot: TPMT_PUBLIC {
    var area = TPMT_PUBLIC(p256: root)
    area.parameters.eccDetail.symmetric = aes128CFB
    return area
  }

  /// Other systems put an RSA key at the root's handle, which serves as well.
  var canBeStorageRoot: Bool {
    [TPM2_ALG_ECC, TPM2_ALG_RSA].contains(type) && nameAlg != TPM2_ALG_SHA1
      && objectAttributes & Self.root == Self.root
  }

  /// Only the attestation key fixes its scheme: WebAuthn verifiers read other keys' areas at fixed offsets.
  static func key(for use: TPM.KeyUse) -> TPMT_PUBLIC {
    var area = TPMT_PUBLIC(p256: generated | byPassword)
    area.objectAttributes |= use == .agreement ? TPMA_OBJECT_DECRYPT : TPMA_OBJECT_SIGN_ENCRYPT
    if use == .attestation {
      area.objectAttributes |= TPMA_OBJECT_RESTRICTED
      area.parameters.eccDetail.scheme.scheme = TPM2_ALG_ECDSA
      area.parameters.eccDetail.scheme.details.ecdsa.hashAlg = TPM2_ALG_SHA256
    }
    return area
  }

  /// With a policy, nothing else unseals it.
  static func sealed(policy: TPM2B_DIGEST?) -> TPMT_PUBLIC {
    let access: TPMA_OBJECT = policy == nil ? byPassword : TPMA_OBJECT_ADMINWITHPOLICY | TPMA_OBJECT_NODA
    var area = TPMT_PUBLIC(TPM2_ALG_KEYEDHASH, bound | access)
    area.authPolicy = policy ?? TPM2B_DIGEST()
    area.parameters.keyedHashDetail.scheme.scheme = TPM2_ALG_NULL
    return area
  }

  /// Templates L-1 and L-2 of the TCG EK Credential Profile. Any other bit would give another key.
  static func endorsement(_ kind: TPM.EndorsementKind) throws(TPMError) -> TPMT_PUBLIC {
    let attributes: TPMA_OBJECT = generated | parent | TPMA_OBJECT_ADMINWITHPOLICY
    var area: TPMT_PUBLIC
    switch kind {
    case .p256:
      area = TPMT_PUBLIC(p256: attributes)
      area.parameters.eccDetail.symmetric = aes128CFB
      area.unique.ecc.x.size = 32
      area.unique.ecc.y.size = 32
    case .rsa2048:
      area = TPMT_PUBLIC(TPM2_ALG_RSA, attributes)
      area.parameters.rsaDetail.symmetric = aes128CFB
      area.parameters.rsaDetail.scheme.scheme = TPM2_ALG_NULL
      area.parameters.rsaDetail.keyBits = 2048
      area.unique.rsa.size = 256
    }
    area.authPolicy = try TPM2B_DIGEST(exactly32: endorsementPolicy, as: "policy")
    return area
  }

  /// The digest of `PolicySecret(TPM_RH_ENDORSEMENT)`.
  private static let endorsementPolicy: [UInt8] = [
    0x83, 0x71, 0x97, 0x67, 0x44, 0x84, 0xb3, 0xf8, 0x1a, 0x90, 0xcc, 0x8d, 0x46, 0xa5, 0xd7, 0x24,
    0xfd, 0x52, 0xd7, 0x6e, 0x06, 0x52, 0x0b, 0x64, 0xf2, 0xa1, 0xda, 0x1b, 0x33, 0x14, 0x69, 0xaa,
  ]
}
