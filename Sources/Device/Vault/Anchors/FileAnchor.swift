import Cryptography
import Posix
import ThumblatchModel

/// The anchor of a device without a TPM: three files of 32 bytes that only the agent's user can read.
final class FileAnchor: Anchor {
  let kind: AnchorKind = .file
  private let folder: String

  init(folder: String) { self.folder = folder }

  private var rootPath: String { "\(folder)/root" }
  private func path(of slot: Slot) -> String { "\(folder)/slot-\(slot.rawValue)" }

  var exists: Bool {
    get throws { try Files.status(of: rootPath) != nil }
  }

  func provision() throws {
    try Files.makeDirectory(folder, mode: 0o700)
    try Files.overwrite(rootPath, with: Secret.random().bytes)
  }

  func erase() throws {
    for path in Slot.allCases.map(path(of:)) + [rootPath] where try Files.status(of: path) != nil {
      // Zeroing first helps on file systems that write in place. On a full one it may fail.
      try? Files.overwrite(path, with: Bytes(repeating: 0, count: 32))
      try Files.remove(path)
    }
  }

  func root() throws -> Secret {
    guard let root = try key(at: rootPath) else {
      throw ThumblatchError(.vaultUnavailable, "The vault's anchor, \(rootPath), is missing or damaged.")
    }
    return root
  }

  func read(_ slot: Slot) throws -> Secret? { try key(at: path(of: slot)) }

  func write(_ key: Secret, to slot: Slot) throws { try Files.overwrite(path(of: slot), with: key.bytes) }

  func createKey(for use: KeyUse, password: Secret) throws -> StoredKey {
    try PrivateKey().stored(password: password)
  }

  func loadKey(_ blob: Bytes, password: Secret) throws -> any LoadedKey {
    try PrivateKey(stored: blob, password: password)
  }

  private func key(at path: String) throws -> Secret? {
    guard let bytes = try Files.read(path, limit: 1 << 20), bytes.count == 32 else { return nil }
    return Secret(bytes)
  }
}
