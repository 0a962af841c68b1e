import Audit
import EventLoop
import Gatekeeper
import Posix
import Synchronization
import TPM
import ThumblatchModel

/// Keeps operators, templates, items, the outbox and the audit log. Other modules work on them through a `VaultArea`.
/// An area uses a guarded item, or changes an operator, only by consuming a `Grant` for exactly that.
@VaultActor
public final class Vault {
  public struct Settings: Sendable {
    public var folder: String
    /// The anchor for a new vault; nil takes the TPM if it works.
    public var anchor: AnchorKind?
    public var tcti: String
    /// Whether a wrong PIN replaces the vault key.
    public var rekeysOnPIN: Bool = true
    public var auditLimit: Int = Budgets.usualLogSize
    /// After how many newer payments one that has its outcome is dropped.
    public var paymentLimit: Int = .max
    /// The boot measurements that a TPM anchor is sealed to.
    public var pcrs: [Int] = []

    public init(folder: String, anchor: AnchorKind?, tcti: String) {
      self.folder = folder
      self.anchor = anchor
      self.tcti = tcti
    }
  }

  /// The vault as of its last commit. Reading it never waits for the vault's thread.
  public struct Snapshot: Sendable {
    public fileprivate(set) var catalog: Result<Catalog, ThumblatchError> = .failure(.unprovisioned)
    /// Changes with every commit that touches a bag.
    public fileprivate(set) var revision: UInt64 = 0
    /// Changes with every commit that adds, removes or bars a template.
    public fileprivate(set) var templateRevision: UInt64 = 0
    /// Changes with every commit that has news for the device's site.
    public fileprivate(set) var siteRevision: UInt64 = 0
    /// Changes when the vault is opened, made or erased.
    public fileprivate(set) var opening: UInt64 = 0
  }

  let settings: Settings
  private(set) lazy var folder: StateFolder = StateFolder(settings)
  private let folderLock: Descriptor
  private let onChange: @Sendable () -> Void
  private var store: Store?
  private let published: Mutex<Snapshot> = Mutex(Snapshot())
  private let droppedPrints: Mutex<[Secret]> = Mutex([])
  nonisolated let sessionEpoch: Atomic<UInt64> = Atomic(0)
  nonisolated let budgets: Mutex<Budgets> = Mutex(Budgets())
  /// Told of each commit that its payer's budget refuses.
  nonisolated let onRefusal: Mutex<@Sendable (UInt32, Resource) -> Void> = Mutex({ _, _ in })
  /// Called with the prints that a commit is about to drop.
  var willDropPrints: @VaultActor ([Secret]) -> Void = { _ in }
  var repeatedUses: Repeats<RepeatedUse> = Repeats()
  /// The device whose log `repeatedUses` belong in. They outlast a reopening, but not a reset.
  private var deviceOfRepeats: String?

  /// The revision of the gate's tallies that is on disk.
  var savedTallies: UInt64 = 0
  /// At most one, since a TPM has few slots.
  var loadedKey: (row: String, key: any LoadedKey)?
  /// Whether the vault key was replaced since the vault was opened. Until then the database may be a copy that was
  /// put back, which neither a payment's counter nor a PIN's may rest on.
  var keyIsFresh: Bool = false
  /// The fingers that have matched since the last commit.
  var unsavedUses: [TemplateUse] = []
  /// The number of the last payment that was considered for dropping.
  var lastPaymentWeighed: Int64 = .min
  /// By the device's id, the counter up to which its fleet's backend last said that it has the approvals.
  var collectedApprovals: [String: Int64] = [:]
  var damagedUnknown: DamagedUnknownPayments = DamagedUnknownPayments()
  nonisolated let comparingBackends: Mutex<Set<String>> = Mutex([])
  private var checkpointAlarm: Alarm?

  /// Call it before any thread starts: it changes the environment.
  public nonisolated static func prepareProcess() { TPM.silenceLibraryLog() }

  /// Fails if the folder cannot be made or another agent holds it. `onChange` is called on the vault's thread
  /// after each new snapshot, before the call that caused it returns.
  public nonisolated init(_ settings: Settings, onChange: @escaping @Sendable () -> Void) throws(SystemError)
  {
    (self.settings, self.onChange) = (settings, onChange)
    folderLock = try StateFolder.claim(settings)
  }

  public nonisolated var snapshot: Snapshot { published.withLock { $0 } }

  public nonisolated func catalog() throws(ThumblatchError) -> Catalog { try snapshot.catalog.get() }

  /// The catalog. A vault that would not open is tried again, so that mending it needs no restart.
  @discardableResult
  public nonisolated func openCatalog() async throws(ThumblatchError) -> Catalog {
    if case .failure = snapshot.catalog { await open() }
    return try catalog()
  }

  nonisolated func takeDroppedPrints() -> [Secret] {
    droppedPrints.withLock { prints in
      defer { prints = [] }
      return prints
    }
  }

  /// Opens the vault unless it is open. The snapshot tells how that went.
  public func open() {
    guard store == nil else { return }
    var outcome: Result<Catalog, ThumblatchError>
    do {
      store = try folder.open()
      if store?.catalog.deviceID != deviceOfRepeats {
        (repeatedUses, deviceOfRepeats) = (Repeats(), store?.catalog.deviceID)
      }
      if let store { restoreBudgets(from: store.catalog) }
      outcome = store.map { .success($0.catalog) } ?? .failure(.unprovisioned)
    } catch {
      outcome = .failure(ThumblatchError(fromStorage: error))
    }
    if case .failure(let new) = outcome, case .failure(let old) = snapshot.catalog, new == old { return }
    if case .failure(let error) = outcome, error.code != .unprovisioned { Log.error(error.message) }
    published.withLock { snapshot in
      snapshot.catalog = outcome
      snapshot.opening += 1
    }
    onChange()
  }

  /// Runs `body` with the files closed, and opens whatever it leaves.
  func reopening(_ body: () throws -> Void = {}) throws(ThumblatchError) {
    // The log must not meet whichever database is opened next.
    if store?.tables.database.hasMoved == true { try? store?.checkpoint() }
    (loadedKey, store, keyIsFresh) = (nil, nil, false)
    defer { open() }
    do { try body() } catch { throw ThumblatchError(fromStorage: error) }
  }

  /// Every use of the store goes through here, which translates its errors.
  func withStore<Value>(_ body: (Store) throws -> Value) throws(ThumblatchError) -> Value {
    guard let store else {
      if case .failure(let error) = snapshot.catalog { throw error }
      throw .unprovisioned
    }
    do { return try body(store) } catch { throw ThumblatchError(fromStorage: error) }
  }

  /// Commits what `edit` does to a draft. Nothing changes if it throws.
  @discardableResult
  func commit<Value>(_ edit: (inout Draft, Store) throws -> Value) throws(ThumblatchError) -> Value {
    // The commit may fit all the same, and otherwise it reports the lack of room itself.
    try? makeRoom()
    return try write(edit)
  }

  /// A commit that does not first make room.
  func write<Value>(_ edit: (inout Draft, Store) throws -> Value) throws(ThumblatchError) -> Value {
    defer {
      if store?.isOutOfStep == true { try? reopening() }
      checkpointWhenQuiet()
    }
    return try withStore { store in
      var draft = Draft(store.catalog)
      for use in unsavedUses { use.apply(to: &draft) }
      let value: Value = try edit(&draft, store)
      try draft.storeAbsentees(in: store)
      try checkBudget(for: draft)
      let dropped: Set<String> = draft.rowsDropped(from: store.catalog)
      if let row = loadedKey?.row, dropped.contains(row) { loadedKey = nil }
      let prints: [Secret] = try store.prints(of: draft.changedOwners, inRows: dropped)
      if !prints.isEmpty { willDropPrints(prints) }
      defer {
        // A commit that fails at the anchor has still changed the database.
        droppedPrints.withLock { $0 += prints }
        if draft.revokes || !draft.changedOwners.isEmpty {
          publish(store.catalog, changing: draft.changedOwners)
        }
      }
      try commitAndCharge(&draft, to: store)
      unsavedUses = []
      if draft.revokes { keyIsFresh = true }
      return value
    }
  }

  /// Makes vault.db alone the whole database. If that fails, the log still has everything.
  public func checkpoint() {
    guard let store, !store.isOutOfStep else { return }
    do { try store.checkpoint() } catch { Log.warning("vault.db was not brought up to date: \(error)") }
  }

  /// A checkpoint costs two syncs, so it waits until nobody seems to be at the reader.
  private func checkpointWhenQuiet() {
    checkpointAlarm =
      checkpointAlarm
      ?? (try? Alarm(on: .vault) { [weak self] in VaultActor.assumeOnLoop { self?.checkpoint() } })
    checkpointAlarm?.set(store?.tables.file.needsCheckpoint == true ? .now + .seconds(20) : nil)
  }

  private func publish(_ catalog: Catalog, changing owners: Set<Owner>) {
    published.withLock { snapshot in
      let old: Catalog? = try? snapshot.catalog.get()
      for case .operator(let id) in owners {
        let (before, after) = (old?.operators[id]?.templates ?? [], catalog.operators[id]?.templates ?? [])
        if !before.elementsEqual(after, by: { $0.id == $1.id && $0.flaw == $1.flaw }) {
          snapshot.templateRevision += 1
        }
      }
      if old.map({ catalog.hasNewsForSite(since: $0, about: owners) }) ?? true { snapshot.siteRevision += 1 }
      snapshot.catalog = .success(catalog)
      snapshot.revision += 1
    }
    onChange()
  }

  /// Uses up a grant. It throws if its terms no longer hold.
  func accept(_ grant: consuming Grant) throws(ThumblatchError) -> Terms {
    try check(grant.terms)
    return grant.terms
  }

  func check(_ terms: Terms) throws(ThumblatchError) {
    try terms.check(sessionEpoch: sessionEpoch.load(ordering: .sequentiallyConsistent)) { id in
      store?.catalog.operators[id].map { ($0.setEpoch, $0.role) }
    }
  }
}

extension ThumblatchError {
  static let wrongGrant: ThumblatchError = ThumblatchError(
    .notPermitted, "The proof was given for something else.")
}
