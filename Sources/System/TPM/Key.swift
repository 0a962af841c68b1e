import CTSS
import ThumblatchModel

extension TPM {
  public enum KeyUse: Sendable, CaseIterable {
    case signing
    /// ECDH.
    case agreement
    /// Signs only what the TPM itself states, in `certify`.
    case attestation
  }

  /// An ECDSA signature, as two big-endian numbers of 32 bytes.
  public struct Signature: Sendable, Equatable {
    public let r: Bytes
    public let s: Bytes

    init(_ signature: TPMT_SIGNATURE) {
      r = signature.signature.ecdsa.signatureR.padded
      s = signature.signature.ecdsa.signatureS.padded
    }
  }

  /// Makes a P-256 key that never leaves the TPM unencrypted. Using it takes the blob and the 32-byte password.
  public func createKey(for use: KeyUse, password: Secret) throws(TPMError) -> (blob: Bytes, point: Bytes) {
    let sensitive = TPMS_SENSITIVE_CREATE(
      userAuth: try TPM2B_AUTH(password: password), data: TPM2B_SENSITIVE_DATA())
    let blob: Blob = try run { connection throws(TPMError) in
      try connection.create(.key(for: use), sensitive: sensitive, pcrs: .empty)
    }
    return (try blob.bytes(), blob.publicArea.point)
  }

  /// Loading takes no password, so it can happen before the user is known to be present.
  public func loadKey(_ blob: Bytes) throws(TPMError) -> Key {
    let key = try Key(Blob(parsing: blob), in: self)
    _ = try run(key.handle(on:))
    return key
  }

  /// A loaded key, flushed when it is released.
  ///
  /// Each use is one TPM command. If the TPM has restarted, or needed the key's place for another (two fit),
  /// the key is loaded again first.
  public final class Key {
    public let use: KeyUse
    /// In X9.63 form.
    public let point: Bytes
    /// The marshalled `TPMT_PUBLIC`.
    public let publicArea: Bytes

    private let tpm: TPM
    private let blob: Blob
    private var loaded: Handle?

    fileprivate init(_ blob: Blob, in tpm: TPM) throws(TPMError) {
      let attributes: TPMA_OBJECT = blob.publicArea.objectAttributes
      guard blob.publicArea.type == TPM2_ALG_ECC,
        let use = KeyUse.allCases.first(where: { TPMT_PUBLIC.key(for: $0).objectAttributes == attributes })
      else { throw .foreignBlob }
      self.use = use
      self.tpm = tpm
      self.blob = blob
      point = blob.publicArea.point
      publicArea = try blob.publicArea.marshalled()
    }

    /// The TPM's Name for the key: `00 0b ‖ SHA-256(publicArea)`.
    public func name() throws(TPMError) -> Bytes { try tpm.run(handle(on:)).name() }

    /// Signs a SHA-256 digest.
    public func sign(digest: Bytes, password: Secret) throws(TPMError) -> Signature {
      try require(.signing)
      var input = try TPM2B_DIGEST(exactly32: digest, as: "digest")
      var scheme: TPMT_SIG_SCHEME = .ecdsa
      var noTicket = TPMT_TK_HASHCHECK(
        tag: TPM2_ST_HASHCHECK, hierarchy: TPM2_RH_NULL, digest: TPM2B_DIGEST())
      return try tpm.run { connection throws(TPMError) in
        let signature = Output<TPMT_SIGNATURE>()
        try authorized(by: password, on: connection) { key throws(TPMError) in
          try ResponseCode(
            Esys_Sign(
              connection.esys, key, connection.session.encrypting(.neither), none, none, &input, &scheme,
              &noTicket, &signature.pointer)
          ).check("sign")
        }
        return Signature(try signature.value())
      }
    }

    /// The x coordinate of the ECDH product with an X9.63 point, which the TPM checks to be on the curve.
    public func sharedSecret(with peer: Bytes, password: Secret) throws(TPMError) -> Secret {
      try require(.agreement)
      let notAPoint: TPMError = .invalidArgument("the peer's key is not an uncompressed point on P-256")
      guard peer.count == 65, peer[0] == 4 else { throw notAPoint }
      var input = TPM2B_ECC_POINT()
      input.point.x = try TPM2B_ECC_PARAMETER(Bytes(peer[1..<33]), as: "point")
      input.point.y = try TPM2B_ECC_PARAMETER(Bytes(peer[33...]), as: "point")
      return try tpm.run { connection throws(TPMError) in
        let product = Output<TPM2B_ECC_POINT>()
        try authorized(by: password, on: connection) { key throws(TPMError) in
          let code = ResponseCode(
            Esys_ECDH_ZGen(
              connection.esys, key, try connection.session.encrypting(.response), none, none, &input,
              &product.pointer))
          guard !code.blamesParameter else { throw notAPoint }
          try code.check("agree on a key")
        }
        return Secret(try product.value().point.x.padded)
      }
    }

    func require(_ needed: KeyUse) throws(TPMError) {
      guard use == needed else { throw .invalidArgument("the key is for \(use), not for \(needed)") }
    }

    /// ESYS knows the password only while `body` runs.
    func authorized(
      by password: Secret, on connection: Connection, _ body: (ESYS_TR) throws(TPMError) -> Void
    )
      throws(TPMError)
    {
      let key: Handle = try handle(on: connection)
      try key.use(password: password)
      defer { try? key.use(password: Secret(Bytes(repeating: 0, count: secretBytes))) }
      try body(key.raw)
    }

    fileprivate func handle(on connection: Connection) throws(TPMError) -> Handle {
      if let loaded, loaded.context === connection.context { return loaded }
      let handle: Handle = try connection.load(blob)
      loaded = handle
      return handle
    }
  }
}

extension TPMT_SIG_SCHEME {
  static var ecdsa: TPMT_SIG_SCHEME {
    TPMT_SIG_SCHEME(scheme: TPM2_ALG_ECDSA, details: .init(ecdsa: .init(hashAlg: TPM2_ALG_SHA256)))
  }
}
