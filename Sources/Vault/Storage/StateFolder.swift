import Audit
import Cryptography
import FoundationEssentials
import Gatekeeper
import Glibc
import Posix
import ThumblatchModel

/// The files of a vault, and how a whole vault is opened, made and erased.
///
/// While `vault.db.new` exists in place of `vault.db`, a setup or a reset is unfinished, and whatever
/// the anchor holds is of no value.
final class StateFolder {
  private let settings: Vault.Settings
  private let lock: Descriptor
  private let fileAnchor: FileAnchor

  private var databasePath: String { "\(settings.folder)/vault.db" }
  private var unfinishedPath: String { databasePath + ".new" }
  private var reserve: Reserve { Reserve(path: "\(settings.folder)/reserve") }

  /// Claims the folder for this process.
  init(_ settings: Vault.Settings) throws(SystemError) {
    self.settings = settings
    try Files.makeDirectory(settings.folder, mode: 0o700)
    lock = try Descriptor(opening: settings.folder, flags: O_RDONLY | O_DIRECTORY)
    guard try lock.tryLock() else {
      throw SystemError(code: EBUSY, doing: "use \(settings.folder), which another thumblatchd holds")
    }
    fileAnchor = FileAnchor(folder: "\(settings.folder)/anchor")
  }

  /// Nil where there is no vault yet.
  func open() throws -> Store? {
    guard try Files.status(of: databasePath) != nil else {
      if try Files.status(of: unfinishedPath) == nil, try fileAnchor.exists {
        throw ThumblatchError.stale("This device has an anchor, but vault.db is missing")
      }
      return nil
    }
    let tables = try Tables(path: databasePath, create: false)
    let header: Tables.Header = try tables.header()
    return try Store(
      tables: tables, header: header, anchor: fileAnchor, reserve: reserve, auditLimit: settings.auditLimit)
  }

  /// Makes a vault where `open` found none. `fill` adds its first contents.
  func create(_ fill: (inout Draft) throws -> Void) throws {
    try erase()
    try Files.overwrite(unfinishedPath, with: [])
    let (anchor, deviceKey) = try provision(fileAnchor)
    let device = DeviceBag(keyBlob: Data(deviceKey.blob), publicKey: deviceKey.publicKey)
    var draft = Draft(
      Catalog(
        deviceID: randomBytes(16).hex, anchor: anchor.kind,
        keybag: Keybag(generation: 0, bagKeys: [:], auditHead: .origin), device: device, operators: [:]))
    draft.device = device
    (draft.revokes, draft.isDispensable) = (true, true)
    try fill(&draft)
    _ = try Store(
      creating: draft, tables: Tables(path: unfinishedPath, create: true), anchor: anchor, reserve: reserve,
      auditLimit: settings.auditLimit)
    try Files.remove(unfinishedPath + "-journal")
    try Files.rename(unfinishedPath, to: databasePath)
  }

  /// Destroys the anchor, and with it everything that was ever sealed under it.
  func erase() throws {
    if try Files.status(of: databasePath) != nil { try Files.rename(databasePath, to: unfinishedPath) }
    try fileAnchor.erase()
    for path in [databasePath + "-journal", unfinishedPath + "-journal", reserve.path, unfinishedPath] {
      try Files.remove(path)
    }
  }

  /// Making the device key is also the proof that the anchor works.
  private func provision(_ anchor: any Anchor) throws -> (any Anchor, StoredKey) {
    try anchor.provision()
    return (anchor, try anchor.createKey(for: .sign, password: Label.deviceKey.derive(from: anchor.root())))
  }
}
