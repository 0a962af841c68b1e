import Cryptography
import FoundationEssentials
import Posix
import TPM
import ThumblatchModel

/// The root secret sealed to a TPM, the slots in its NV storage, and private keys that never leave it.
final class TPMAnchor: Anchor {
  /// `anchor/tpm.json`. Nothing in it is of use without the TPM.
  private struct Record: Codable, Equatable {
    static let version: Int = 1

    var version: Int = Self.version
    /// The Name of the storage root key, pinned so that no other TPM is ever sent a secret.
    let rootName: Data
    var sealedRoot: Data
    let slots: [Slot.RawValue: UInt32]
    let attestationKey: Data
  }

  private struct Connected {
    let tpm: TPM
    var record: Record
    let root: Secret

    /// It covers both indices. Otherwise, editing the record could move one slot, and the index that it
    /// left would keep that day's vault key for good.
    var slotPassword: Secret {
      get throws {
        let indices: Bytes = try Slot.allCases.flatMap { Bytes(bigEndian: try index(of: $0)) }
        return Secret(hmacSHA256(key: Label.slotPassword.derive(from: root), indices))
      }
    }

    func index(of slot: Slot) throws -> UInt32 {
      guard let index = record.slots[slot.rawValue] else {
        throw ThumblatchError.damage("Its anchor names no slot")
      }
      return index
    }
  }

  let kind: AnchorKind = .tpm
  private let folder: String
  private let tcti: String
  private let configuredPCRs: [Int]
  private var connected: Connected?

  init(folder: String, tcti: String, pcrs: [Int]) {
    (self.folder, self.tcti, configuredPCRs) = (folder, tcti, pcrs)
  }

  private var path: String { "\(folder)/tpm.json" }

  var exists: Bool {
    get throws { try Files.status(of: path) != nil }
  }

  var tpm: TPM {
    get throws { try connect().tpm }
  }

  /// The measurements that the root secret is sealed to now.
  var sealedPCRs: [Int] {
    get throws { try TPM.pcrs(of: Bytes(connect().record.sealedRoot)) }
  }

  func provision() throws {
    let (tpm, root) = (try TPM.setUp(tcti: tcti), Secret.random())
    let slots = zip(Slot.allCases.map(\.rawValue), try tpm.freeSlots(Slot.allCases.count))
    let record = Record(
      rootName: Data(tpm.rootName), sealedRoot: Data(try tpm.seal(root, toPCRs: configuredPCRs)),
      slots: Dictionary(uniqueKeysWithValues: slots),
      attestationKey: Data(
        try tpm.createKey(for: .attestation, password: Label.attestationKey.derive(from: root)).blob))
    // The record comes first, so that no slot exists that `erase` could not find.
    try Files.makeDirectory(folder, mode: 0o700)
    try Files.replace(path, with: JSON.encode(record))
    let state = Connected(tpm: tpm, record: record, root: root)
    connected = state
    for index in record.slots.values.sorted() { try tpm.defineSlot(index, password: state.slotPassword) }
  }

  func erase() throws {
    // A record that cannot be read names no slots, and must not stand in the way of a reset.
    guard try exists, let record = try unlessDamaged(readRecord), record.slots.count == Slot.allCases.count
    else {
      return try forget()
    }
    do {
      let state: Connected = try connect()
      for index in record.slots.values {
        do {
          _ = try state.tpm.readSlot(index, password: state.slotPassword)
          try state.tpm.undefineSlot(index)
        } catch TPMError.wrongPassword, TPMError.slotTaken {
          // After an unfinished setup or reset, the index went to someone else.
        }
      }
    } catch TPMError.pcrsChanged, TPMError.foreignBlob {
      let tpm = try TPM(tcti: tcti, rootName: Bytes(record.rootName))
      for index in record.slots.values { try tpm.undefineSlot(index) }
    }
    try forget()
  }

  /// The NV indices that are shaped like slots and are not in this anchor's record. It makes nothing in the TPM.
  func strayIndices() throws -> [UInt32] {
    let own: [UInt32] = try unlessDamaged(readRecord).map { Array($0.slots.values) } ?? []
    return try (connected?.tpm.slots() ?? TPM.slots(tcti: tcti)).filter { !own.contains($0) }
  }

  /// Removes the record and leaves the TPM alone.
  func forget() throws {
    connected = nil
    for file in [path + ".new", path] { try Files.remove(file) }
  }

  /// Makes the next use read the record again, if it has changed.
  func refresh() {
    if connected?.record != (try? readRecord()) { connected = nil }
  }

  func root() throws -> Secret { try connect().root }

  func read(_ slot: Slot) throws -> Secret? {
    let state: Connected = try connect()
    let index: UInt32 = try state.index(of: slot)
    do {
      return try state.tpm.readSlot(index, password: state.slotPassword)
    } catch TPMError.wrongPassword, TPMError.slotTaken {
      throw ThumblatchError(
        .vaultUnavailable,
        "The TPM's NV index 0x\(String(index, radix: 16)) is not this vault's. Either \(path) was altered, or "
          + "it is from before a reset.")
    }
  }

  func write(_ key: Secret, to slot: Slot) throws {
    let state: Connected = try connect()
    let index: UInt32 = try state.index(of: slot)
    do {
      try state.tpm.writeSlot(index, key, password: state.slotPassword)
    } catch TPMError.slotMissing {
      try state.tpm.defineSlot(index, password: state.slotPassword)
      try state.tpm.writeSlot(index, key, password: state.slotPassword)
    }
  }

  func createKey(for use: KeyUse, password: Secret) throws -> StoredKey {
    let (blob, point) = try tpm.createKey(for: use == .sign ? .signing : .agreement, password: password)
    return StoredKey(blob: blob, publicKey: try PublicKey(fromTPM: point))
  }

  func loadKey(_ blob: Bytes, password: Secret) throws -> any LoadedKey {
    TPMKey(key: try tpm.loadKey(blob), password: password)
  }

  func attestationKey() throws -> TPMKey {
    let state: Connected = try connect()
    return TPMKey(
      key: try state.tpm.loadKey(Bytes(state.record.attestationKey)),
      password: Label.attestationKey.derive(from: state.root))
  }

  /// Seals the root secret again: to these measurements as they are now, or to none.
  func reseal(to pcrs: [Int]) throws {
    var state: Connected = try connect()
    state.record.sealedRoot = Data(try state.tpm.seal(state.root, toPCRs: pcrs))
    // The TPM cannot revoke the old blob, so whoever finds it is not held to the new measurements.
    try Files.replaceWiping(path, with: JSON.encode(state.record))
    connected = state
  }

  private func connect() throws -> Connected {
    if let connected { return connected }
    let record: Record = try readRecord()
    let tpm = try TPM(tcti: tcti, rootName: Bytes(record.rootName))
    let state = Connected(tpm: tpm, record: record, root: try tpm.unseal(Bytes(record.sealedRoot)))
    connected = state
    return state
  }

  private func readRecord() throws -> Record {
    struct Version: Decodable { let version: Int }
    guard let bytes = try Files.read(path, limit: 1 << 20) else {
      throw ThumblatchError(.vaultUnavailable, "The vault's anchor, \(path), is missing.")
    }
    guard try JSON.decode(Version.self, from: bytes).version <= Record.version else {
      throw ThumblatchError(
        .vaultUnavailable, "\(path) was written by a newer thumblatch. Install that version.")
    }
    return try JSON.decode(from: bytes)
  }
}
