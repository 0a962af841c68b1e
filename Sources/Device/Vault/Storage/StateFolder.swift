import Audit
import Cryptography
import FoundationEssentials
import Gatekeeper
import Glibc
import Posix
import SQLite
import TPM
import ThumblatchModel

/// The files of a vault, and how a whole vault is opened, made and erased.
///
/// While `vault.db.new` exists in place of `vault.db`, a setup or a reset is unfinished, and whatever
/// the anchor holds is of no value.
final class StateFolder {
  private let settings: Vault.Settings
  private let fileAnchor: FileAnchor
  private let tpmAnchor: TPMAnchor

  private var databasePath: String { "\(settings.folder)/vault.db" }
  private var unfinishedPath: String { databasePath + ".new" }
  var reserve: Reserve { Reserve(path: "\(settings.folder)/reserve") }

  /// Makes the folder, and keeps other agents out of it for as long as the descriptor is open.
  static func claim(_ settings: Vault.Settings) throws(SystemError) -> Descriptor {
    try Files.makeDirectory(settings.folder, mode: 0o700)
    let lock = try Descriptor(opening: settings.folder, flags: O_RDONLY | O_DIRECTORY)
    guard try lock.tryLock() else {
      throw SystemError(code: EBUSY, doing: "use \(settings.folder), which another thumblatchd holds")
    }
    return lock
  }

  init(_ settings: Vault.Settings) {
    self.settings = settings
    fileAnchor = FileAnchor(folder: "\(settings.folder)/anchor")
    tpmAnchor = TPMAnchor(folder: "\(settings.folder)/anchor", tcti: settings.tcti, pcrs: settings.pcrs)
  }

  /// Nil where there is no vault yet.
  func open() throws -> Store? {
    guard try Files.status(of: databasePath) != nil else {
      if try Files.status(of: unfinishedPath) == nil, try fileAnchor.exists || tpmAnchor.exists {
        throw ThumblatchError.stale("This device has an anchor, but vault.db is missing")
      }
      return nil
    }
    tpmAnchor.refresh()
    let tables = try Tables(path: databasePath, create: false)
    let header: Tables.Header = try tables.header()
    return try Store(
      tables: tables, header: header, anchor: header.anchor == .tpm ? tpmAnchor : fileAnchor,
      reserve: reserve, auditLimit: settings.auditLimit)
  }

  /// Makes a vault where `open` found none. `fill` adds its first contents. Returns why the TPM was passed
  /// over, if it was.
  func create(_ fill: (inout Draft) throws -> Void) throws -> String? {
    if try erase() != nil { try tpmAnchor.forget() }
    try Files.overwrite(unfinishedPath, with: [])
    let (anchor, deviceKey, note) = try chooseAnchor()
    var device = StoredDevice(keyBlob: Data(deviceKey.blob), publicKey: deviceKey.publicKey)
    device.approvals = try ApprovalState(in: anchor)
    var draft = Draft(
      Catalog(
        deviceID: randomBytes(16).hex, anchor: anchor.kind,
        keybag: Keybag(generation: 0, bagKeys: [:], audit: AuditPosition()), device: device, operators: [:]))
    draft.device = device
    (draft.revokes, draft.isDispensable) = (true, true)
    try fill(&draft)
    _ = try Store(
      creating: draft, tables: Tables(path: unfinishedPath, create: true), anchor: anchor, reserve: reserve,
      auditLimit: settings.auditLimit)
    try DatabaseFile.companions(of: unfinishedPath).forEach(Files.remove)
    try Files.rename(unfinishedPath, to: databasePath)
    return note
  }

  /// Destroys the anchor, and with it everything that was ever sealed under it. Returns why the TPM's slots
  /// are still there, if they are; erasing again then tries again.
  func erase() throws -> String? {
    if try Files.status(of: databasePath) != nil { try Files.rename(databasePath, to: unfinishedPath) }
    try fileAnchor.erase()
    for path in [databasePath, unfinishedPath].flatMap(DatabaseFile.companions) + [reserve.path] {
      try Files.remove(path)
    }
    var note: String?
    do {
      try tpmAnchor.erase()
    } catch TPMError.rootChanged {
      note = "The TPM was left alone: it is not the one that was set up, or it has been cleared since."
      try tpmAnchor.forget()
    } catch let error as TPMError {
      try Files.overwrite(unfinishedPath, with: [])
      return
        "The vault's two NV indices stay in the TPM, and a copy of the old state folder still opens with "
        + "them, because \(error). Mend that, and reset again before the next setup."
    }
    try Files.remove(unfinishedPath)
    return note
  }

  /// What to say of slots in the TPM that no vault in this folder owns, if there are any. It throws if the
  /// TPM cannot be asked.
  func straySlots() throws -> String? {
    guard try settings.anchor != .file || tpmAnchor.exists else { return nil }
    let indices: [String] = try tpmAnchor.strayIndices().map { "0x" + String($0, radix: 16) }
    guard !indices.isEmpty else { return nil }
    return "The TPM holds the slots of another vault, at \(indices.joined(separator: ", ")). "
      + "Any copy of that vault's state folder still opens with them."
  }

  /// It needs no key. Nil if vault.db is missing, or too damaged to say.
  func countPayments() throws -> Int64? {
    guard try Files.status(of: databasePath) != nil else { return nil }
    return try unlessDamaged {
      try DatabaseFile(path: databasePath, create: false).number("SELECT count(*) FROM payments")
    }
  }

  /// Whether a new vault would do without a TPM.
  func takesFileAnchor() throws -> Bool {
    try settings.anchor == .file || (mayDoWithoutTPM && TPMAnchor.isAbsent(tcti: settings.tcti))
  }

  /// Whoever asks for PCRs has asked for the TPM.
  private var mayDoWithoutTPM: Bool { settings.anchor == nil && settings.pcrs.isEmpty }

  private func chooseAnchor() throws -> (any Anchor, StoredKey, note: String?) {
    if try takesFileAnchor() {
      let note: String? =
        settings.anchor == nil ? "This device has no TPM, so its keys are kept in files." : nil
      return (fileAnchor, try provision(fileAnchor), note)
    }
    do {
      return (tpmAnchor, try provision(tpmAnchor), nil)
    } catch let error as TPMError {
      try? tpmAnchor.erase()
      guard mayDoWithoutTPM else { throw error }
      throw ThumblatchError(
        .vaultUnavailable,
        "Nothing was set up: this device has a TPM, but \(error). Try again once it works, or set anchor = file "
          + "to do without it for good.")
    }
  }

  /// Making the device key is also the proof that the anchor works.
  private func provision(_ anchor: any Anchor) throws -> StoredKey {
    try anchor.provision()
    return try anchor.createKey(for: .sign, password: Label.deviceKey.derive(from: anchor.root()))
  }
}
