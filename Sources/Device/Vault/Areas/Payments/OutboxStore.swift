import Audit
import Cryptography
import FoundationEssentials
import Gatekeeper
import Posix
import ThumblatchModel

/// A payment in the outbox.
public struct OutboxEntry: Sendable {
  public let record: PaymentRecord
  public let state: PaymentState
}

/// Signs payments, and keeps each with how far it has got.
public final class OutboxStore: VaultArea {
  public func payment(_ id: String) throws(ThumblatchError) -> OutboxEntry? {
    try vault.withStore { try $0.payment(id) }
  }

  /// Enters a payment that the backend's own PIN will approve. Nothing is signed.
  public func enter(_ grant: consuming Grant, at url: String) throws(ThumblatchError) -> PaymentRecord {
    let terms: Terms = try vault.accept(grant)
    guard case .payByServerPIN(let key, _, let payment) = terms.deed else { throw .wrongGrant }
    return try vault.commit { draft, store in
      let record: PaymentRecord = try draft.openRecord(
        for: payment, from: key, at: url, by: .serverPIN, under: terms, in: store)
      try draft.put(record)
      try draft.forgetPayments(past: vault.settings.paymentLimit, in: store)
      return record
    }
  }

  /// Records how far a payment has got. It needs no session: a payment in the outbox goes on.
  public func advance(_ id: String, to state: PaymentState) throws(ThumblatchError) {
    try vault.commit { draft, store in
      guard let entry = try store.payment(id), [.unsent, .unknown].contains(entry.state) else {
        throw ThumblatchError(.notFound, "No open payment has the id \(id.quoted).")
      }
      let (record, lookup): (PaymentRecord, String) = (entry.record, draft.device.outbox.lookup(id))
      switch state {
      case .unsent: draft.device.outbox.unsettled[lookup] = .signed
      case .unknown: draft.device.outbox.unsettled[lookup] = .sent
      case .queued: throw ThumblatchError.wrongGrant
      case .settled(let outcome):
        try draft.settle(record, as: outcome, AuditRecord(.settled) { $0.user = record.user })
      }
    }
  }

  /// Records a person's word on a payment whose outcome is unknown.
  public func resolve(_ grant: consuming Grant, as outcome: PaymentState.Outcome) throws(ThumblatchError) {
    let terms: Terms = try vault.accept(grant)
    guard case .resolve(let id, let payer) = terms.deed else { throw .wrongGrant }
    try vault.commit { draft, store in
      guard let entry = try store.payment(id), entry.state == .unknown, entry.record.payer.operator == payer
      else {
        throw ThumblatchError(.alreadyExists, "The payment \(id.quoted) has been settled in the meantime.")
      }
      var record: PaymentRecord = entry.record
      record.resolvedBy = terms.sessionOperator
      try draft.settle(record, as: outcome, AuditRecord(.settled, under: terms))
    }
  }

  /// The payments that may or may not have gone through, oldest first, without those that are damaged.
  public func unknownPayments() throws(ThumblatchError) -> [PaymentRecord] {
    try vault.withStore { store in
      store.catalog.outbox.lookups(in: [.unknown]).compactMap { store.intactEntry($0)?.record }
        .sorted { $0.payer.time < $1.payer.time }
    }
  }

  /// How many of the payments that wait for an outcome cannot be read.
  public func countDamagedPayments() throws(ThumblatchError) -> Int {
    try vault.withStore { store in
      store.catalog.outbox.lookups(in: [.unknown, .queued]).count { store.intactEntry($0) == nil }
    }
  }

  /// Some of the payments that were entered before number `end`, newest first, with nil for a damaged one.
  /// They are few, so that a proof does not wait long behind them. `states` is empty for all, or has open ones.
  public func payments(before end: Int64, only states: [PaymentState]) throws(ThumblatchError) -> [(
    number: Int64, entry: OutboxEntry?
  )] {
    try vault.withStore { store in
      let size: Int = 50
      let rows: [Tables.PaymentRow] =
        states.isEmpty
        ? try store.tables.payments(before: end, limit: size)
        : try store.catalog.outbox.lookups(in: states).compactMap(store.tables.paymentRow)
          .filter { $0.number < end }.sorted { $0.number > $1.number }
      return rows.prefix(size).map { ($0.number, store.intactEntry($0.lookup)) }
    }
  }
}

extension Store {
  func payment(_ id: String) throws -> OutboxEntry? {
    let lookup: String = catalog.outbox.lookup(id)
    return try tables.payment(lookup).map { try entry($0, lookup: lookup) }
  }

  func entry(_ lookup: String) throws -> OutboxEntry { try entry(tables.payment(lookup), lookup: lookup) }

  /// For going through many, where one that is damaged must not hide the others.
  func intactEntry(_ lookup: String) -> OutboxEntry? { try? entry(lookup) }

  private func entry(_ sealed: Bytes?, lookup: String) throws -> OutboxEntry {
    let record: PaymentRecord = try JSON.decode(
      from: Label.payment.open(
        sealed, with: catalog.outbox.secret, about: [catalog.deviceID, lookup], called: "A payment"))
    let open: PaymentState = catalog.outbox.unsettled[lookup]?.state ?? .unknown
    return OutboxEntry(record: record, state: record.outcome.map(PaymentState.settled) ?? open)
  }
}

extension Draft {
  /// The record that an approval of this payment goes into: an earlier try's, or a new one.
  mutating func openRecord(
    for payment: Payment, from key: ItemKey, at url: String, by method: ProofMethod, under terms: Terms,
    in store: Store
  )
    throws -> PaymentRecord
  {
    guard case .operator(let id) = key.owner else { throw ThumblatchError.wrongGrant }
    let payer = Payer(
      operator: id, name: try catalog.storedOperator(id).name.description,
      account: self[key.sibling(.login)]?.account, url: url,
      method: method, time: WallClock.unixSeconds)
    isDispensable = true
    note(.approval, under: terms) { record in
      (record.method, record.detail) = (method, payment.id)
      if terms.proofs.contains(where: { $0.operator != id }) { record.subject = id.rawValue }
    }
    if let entry = try store.payment(payment.id) {
      var earlier: PaymentRecord = entry.record
      try earlier.checkSame(payment, backend: key.name, user: terms.caller.user)
      guard [.unsent, .unknown].contains(entry.state) else { throw ThumblatchError.wrongGrant }
      earlier.payer = payer
      return earlier
    }
    let lookup: String = catalog.outbox.lookup(payment.id)
    device.outbox.add([lookup])
    device.outbox.unsettled[lookup] = .signed
    return PaymentRecord(
      payment: payment, backend: key.name, user: terms.caller.user, idempotencyKey: randomBytes(16).hex,
      approvals: [], payer: payer)
  }

  /// Drops a few of the payments that have not changed while `limit` new ones were entered. One that waits for
  /// an outcome, or whose refusal its app has not seen, stays.
  mutating func forgetPayments(past limit: Int, in store: Store) throws {
    let outbox: OutboxState = catalog.outbox
    guard outbox.count > limit else { return }
    let kept = Set(outbox.lookups(in: [.unknown, .queued]) + outbox.queue.unheard + [payment?.lookup ?? ""])
    var old: [String] = []
    for row in try store.tables.oldestPayments(limit: kept.count + 32)
    where old.count < min(8, outbox.count - limit) && !kept.contains(row.lookup) {
      // Anyone with the disk can reorder the rows, so only the sealed record can say that it is old.
      guard let record = store.intactEntry(row.lookup)?.record else { continue }
      if outbox.entered - (record.enteredAtChange ?? 0) >= limit { old.append(row.lookup) }
    }
    device.outbox.forget(old)
    rewrite = { [old] tables in try old.forEach(tables.delete(payment:)) }
  }

  mutating func settle(
    _ open: PaymentRecord, as outcome: PaymentState.Outcome, _ note: AuditRecord
  ) throws {
    var (record, note) = (open, note)
    record.outcome = outcome
    device.outbox.unsettled[catalog.outbox.lookup(record.payment.id)] = nil
    try put(record)
    note.detail = "\(record.payment.id): \(PaymentState.settled(outcome).word)"
    log.append(note)
  }
}

extension PaymentRecord {
  /// Throws if the id is being used again for anything but the same payment.
  public func checkSame(_ other: Payment, backend: String, user: UInt32) throws(ThumblatchError) {
    let isSame: Bool =
      hidden.map { payment == other.hiding($0.names) && $0.digest == digest(of: other) } ?? (payment == other)
    guard isSame, self.backend == backend, self.user == user else { throw other.idIsTaken }
  }

  func digest(of payment: Payment) -> String {
    let fields: [String] = payment.fields.sorted { $0.key < $1.key }.flatMap { [$0.key, $0.value] }
    return sha256(Bytes(framing: ["thumblatch/v1/hidden-fields", idempotencyKey] + fields)).hex
  }
}

extension Payment {
  public var idIsTaken: ThumblatchError {
    ThumblatchError(.alreadyExists, "The id \(id.quoted) belongs to another payment. Give this one a new id.")
  }
}

extension Statement {
  public var digest: Bytes { sha256(Bytes(prefix) + sha256(Bytes(text))) }
}

extension ItemKey {
  public var notRegistered: ThumblatchError {
    ThumblatchError(
      .notRegistered,
      "This operator has no key that the backend \(name.quoted) knows. Register one first.")
  }
}
