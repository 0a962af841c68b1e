import Cryptography
import TPM
import ThumblatchModel

/// A key that is loaded in the TPM. Each use is one command.
struct TPMKey: LoadedKey {
  let key: TPM.Key
  let password: Secret

  func sign(digest: Bytes) throws -> Bytes { try key.sign(digest: digest, password: password).der() }

  func sharedSecret(with peer: PublicKey) throws -> Secret {
    try key.sharedSecret(with: peer.x963, password: password)
  }
}

extension TPM.Signature {
  func der() throws(ThumblatchError) -> Bytes {
    guard let signature = Cryptography.Signature(r: r, s: s) else {
      throw ThumblatchError(.vaultUnavailable, "The TPM gave a malformed signature.")
    }
    return signature.der
  }
}

extension PublicKey {
  init(fromTPM point: Bytes) throws(ThumblatchError) {
    guard let key = PublicKey(x963: point) else {
      throw ThumblatchError(.vaultUnavailable, "The TPM gave a public key that is not on P-256.")
    }
    self = key
  }
}
