import Audit
import Gatekeeper
import Roaming
import ThumblatchModel

/// The changes of one commit.
struct Draft {
  private(set) var catalog: Catalog
  private(set) var changedOwners: Set<Owner> = []
  private(set) var newRows: [String: Bytes] = [:]
  private(set) var payment: (lookup: String, sealed: Bytes, user: UInt32)?
  var log: [AuditRecord] = []
  /// By person, the shared records of those who have no operator here any more.
  var absenteeChanges: [String: Holding] = [:]
  /// Changes rows that are too many to hold here, inside the transaction.
  var rewrite: ((Tables) throws -> Void)?
  /// Replaces the vault key, so that no earlier database opens again.
  var revokes: Bool = false
  /// It can wait for room on the disk, and so must leave the reserve alone.
  var isDispensable: Bool = false
  /// The Unix user whose budget pays for it.
  var payer: UInt32?
  /// It is refused if it revokes and the payer has no writes to the TPM left.
  private(set) var needsBudgetToRevoke: Bool = false
  /// The use whose earlier repeats the draft's own entry stands for.
  var use: RepeatedUse?
  /// Logs the counts of all repeats, and not only of those that have stopped.
  var endsRepeats: Bool = false

  init(_ catalog: Catalog) { self.catalog = catalog }

  /// How much of the reserve this commit must leave. Apps can use items without end, so that never gets
  /// the half that lets people in.
  var reserveKept: Int {
    let uses: Set<AuditRecord.Event> = [.release, .sign, .decrypt, .attest, .exported, .token]
    let isUse: Bool = !revokes && !log.isEmpty && log.allSatisfy { uses.contains($0.event) }
    return isDispensable ? Reserve.size : isUse ? Reserve.size / 2 : 0
  }

  var device: StoredDevice {
    get { catalog.device }
    set {
      catalog.device = newValue
      changedOwners.insert(.device)
    }
  }

  subscript(id: OperatorID) -> StoredOperator? {
    get { catalog.operators[id] }
    set {
      catalog.operators[id] = newValue
      changedOwners.insert(.operator(id))
    }
  }

  subscript(key: ItemKey) -> Item? {
    get { catalog.item(key) }
    set {
      let items: [Item] =
        catalog.items(of: key.owner).filter { $0.key(of: key.owner) != key } + [newValue].compactMap { $0 }
      switch key.owner {
      case .device: device.items = items
      case .operator(let id): self[id]?.items = items
      }
    }
  }

  /// The rows that `earlier` holds keys to, and this draft no longer does.
  func rowsDropped(from earlier: Catalog) -> Set<String> {
    Set(changedOwners.flatMap { earlier.rowIDs(of: $0).subtracting(catalog.rowIDs(of: $0)) })
  }

  /// Seals a new row under a key of its own. The key must go into a bag.
  mutating func addRow(_ plain: Bytes, about context: [String], key: RowKey = RowKey()) throws -> RowKey {
    newRows[key.id] = try Label.row.seal(plain, with: key.secret, about: [catalog.deviceID] + context)
    return key
  }

  mutating func put(_ record: PaymentRecord) throws {
    var record: PaymentRecord = record
    record.enteredAtChange = device.outbox.entered
    let lookup: String = device.outbox.lookup(record.payment.id)
    let sealed: Bytes = try Label.payment.seal(
      JSON.encode(record), with: device.outbox.secret, about: [catalog.deviceID, lookup])
    payment = (lookup, sealed, record.user)
  }

  mutating func set(_ counter: Counter, to tally: Tally) {
    switch counter {
    case .device: device.tally = tally
    case .role(let role): device.roleTallies[role] = tally
    case .finger(let id): self[id]?.fingerTally = tally == Tally() ? nil : tally
    case .pin(let id): self[id]?.pinTally = tally == Tally() ? nil : tally
    }
  }

  mutating func note(
    _ event: AuditRecord.Event, under terms: Terms, _ fill: (inout AuditRecord) -> Void = { _ in }
  ) {
    var record = AuditRecord(event, under: terms)
    fill(&record)
    log.append(record)
    (payer, needsBudgetToRevoke) = (terms.payer, terms.deed.needsBudgetToRevoke)
  }
}
