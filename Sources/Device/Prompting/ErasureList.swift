import EventLoop
import Posix
import ThumblatchModel

/// The handles of records that are still to be deleted from a chip. They are kept beside the vault, not in it,
/// so that they outlast a reset.
///
/// It is on the vault's thread, because it waits for the disk and must be written ahead of a commit.
@VaultActor
final class ErasureList {
  private struct Header: Decodable {
    let version: Int
  }

  private struct Stored: Codable {
    let version: Int
    let handles: [Secret]
  }

  private static let format: Int = 1

  private let path: String
  /// A file that a later version wrote is left as it is.
  private var mayWrite: Bool = true
  /// The disk failed to read the file, which may pass. It must not be written over before it has been read.
  private var isUnread: Bool = false
  private(set) var handles: [Secret] = []

  nonisolated init(in folder: String) { path = "\(folder)/chip-erasures.json" }

  func load() {
    isUnread = false
    do {
      guard let bytes = try Files.read(path, limit: 16 << 20) else { return }
      let header: Header = try JSON.decode(from: bytes)
      mayWrite = header.version <= Self.format
      guard mayWrite else {
        Log.warning("\(path) is from a newer version, and is left alone.")
        return
      }
      let stored: Stored = try JSON.decode(from: bytes)
      handles = stored.handles + handles.filter { !stored.handles.contains($0) }
    } catch {
      isUnread = error is SystemError
      Log.warning("\(path) cannot be read, so its prints stay on the reader for now: \(error)")
    }
  }

  func update(adding added: [Secret] = [], removing removed: [Secret] = []) {
    if isUnread { load() }
    let before: [Secret] = handles
    handles = (before + added.filter { !before.contains($0) }).filter { !removed.contains($0) }
    guard handles != before, mayWrite, !isUnread else { return }
    do {
      let bytes: Bytes = try JSON.encode(Stored(version: Self.format, handles: handles))
      if try Files.status(of: path) == nil {
        try Files.replace(path, with: bytes)
      } else {
        try Files.replaceWiping(path, with: bytes)
      }
      if handles.isEmpty { try Files.remove(path) }
    } catch {
      Log.warning("the prints to delete from the reader are remembered only until a restart: \(error)")
    }
  }
}
