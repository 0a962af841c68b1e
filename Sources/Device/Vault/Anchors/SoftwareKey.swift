import Cryptography
import ThumblatchModel

/// Keys of the file anchor, and exportable keys on any anchor.
extension PrivateKey: LoadedKey {
  init(stored blob: Bytes, password: Secret) throws {
    try self.init(der: Secret(Label.softwareKey.open(blob, with: password, about: [], called: "A key")))
  }

  func stored(password: Secret) throws -> StoredKey {
    StoredKey(
      blob: try Label.softwareKey.seal(der().bytes, with: password, about: []), publicKey: try publicKey())
  }
}
