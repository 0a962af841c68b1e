import Cryptography
import Gatekeeper
import ThumblatchModel

/// Signs requests that the device makes in its own name.
public final class DeviceSigner: VaultArea {
  /// The device key's DER signature. That key also seals the log, so the message must start with its own label.
  public func signAsDevice(_ grant: consuming Grant, message: Bytes) throws(ThumblatchError) -> Bytes {
    guard case .speakForDevice = try vault.accept(grant).deed else { throw .wrongGrant }
    return try vault.withStore { try $0.deviceKey().sign(digest: sha256(message)) }
  }
}
