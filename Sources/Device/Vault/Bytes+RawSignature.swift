import Cryptography
import ThumblatchModel

extension Bytes {
  /// The vault's DER signature as `r ‖ s`.
  public func rawSignature() throws(ThumblatchError) -> Bytes {
    guard let signature = Signature(der: self) else {
      throw ThumblatchError(.internal, "The vault gave a malformed signature.")
    }
    return signature.raw
  }
}
