import Audit
import BackendWire
import Gatekeeper
import Posix
import ThumblatchModel

/// A few of the payments that a backend must have, on the way from one mark to the next.
public struct LedgerPage: Sendable {
  public let payments: [DeviceAPI.Comparison.Entry]
  /// By idempotency key, for those that the backend turns out to lack: the forms to hand each in, fullest first.
  public let claims: [String: [DeviceAPI.Claim]]
  /// The mark once the backend has them all.
  public let mark: String
  public let isLast: Bool
  /// The outbox's counter when the page was read. Nil if so many payments are open that the newest had to be left out.
  public let counter: UInt64?
}

/// How far a comparison has got. The backend keeps it as text, and gives it back.
private struct LedgerMark: Codable {
  static let version: Int = 1
  /// Of each kind: the payments that never left the device, and the other open ones.
  static let mostOpen: Int = 1000

  var v: Int = version
  /// The number and the idempotency key of the last payment that was looked at.
  var through: Int64 = 0
  var key: String?
  /// The numbers of earlier payments that had no outcome yet.
  var open: [Int64] = []
}

/// Comparing the outbox with a backend's ledger. None of this needs a session.
extension OutboxStore {
  private static let pageSize: Int = 50

  /// The next payments after a mark that got their outcome from this backend. A mark that does not fit the outbox, as
  /// when the disk was put back, counts as none. The payments with the keys in `refused` are left for another time.
  public func ledgerPage(
    after text: String?, of backend: String, at url: String, leavingOut refused: Set<String>
  )
    throws(ThumblatchError) -> LedgerPage
  {
    try vault.withStore { store in
      let (outbox, old): (OutboxState, LedgerMark) = (store.catalog.outbox, try store.mark(from: text))
      let urls: Set<String> = store.catalog.addresses(of: backend).union([url])
      var mark = LedgerMark(through: old.through, key: old.key)
      var (unsent, entries): ([Int64], [OutboxEntry]) = ([], [])
      var (reads, isLast): (Int, Bool) = (0, true)
      func look(at row: Tables.PaymentRow) throws {
        if let progress = outbox.unsettled[row.lookup] {
          return progress == .signed ? unsent.append(row.number) : mark.open.append(row.number)
        }
        reads += 1
        guard let entry = try store.intactEntry(row.lookup), urls.contains(entry.record.payer.url) else {
          return
        }
        refused.contains(entry.record.idempotencyKey) ? mark.open.append(row.number) : entries.append(entry)
      }

      for number in old.open {
        guard reads < Self.pageSize + refused.count, entries.count < Self.pageSize else {
          mark.open.append(number)
          isLast = false
          continue
        }
        if let row = try store.row(number: number) { try look(at: row) }
      }
      let isStalled: Bool = mark.open.count >= LedgerMark.mostOpen
      if isLast, !isStalled {
        let rows: [Tables.PaymentRow] = try store.tables.payments(
          after: old.through, sparingNewest: 0, limit: Self.pageSize)
        try rows.forEach(look)
        if let last = rows.last {
          (mark.through, mark.key) = (last.number, try store.intactEntry(last.lookup)?.record.idempotencyKey)
        }
        isLast = rows.count < Self.pageSize
      }
      mark.open = (mark.open + unsent.suffix(LedgerMark.mostOpen)).sorted()
      let due: [(record: PaymentRecord, state: DeviceAPI.ClaimedState)] = entries.compactMap { entry in
        entry.claimedState.map { (entry.record, $0) }
      }
      let claims: [(String, [DeviceAPI.Claim])] = due.map { ($0.idempotencyKey, $0.claimForms(as: $1)) }
      return LedgerPage(
        payments: due.map { record, state in
          DeviceAPI.Comparison.Entry(
            key: record.idempotencyKey, state: state, counter: String(record.counter))
        }, claims: Dictionary(claims) { first, _ in first },
        mark: try JSON.text(mark), isLast: isLast, counter: isStalled ? nil : outbox.counter)
    }
  }

  /// Logs that a backend lacks these payments, and keeps them from being dropped or erased until it has them.
  public func noteLost(_ payments: [DeviceAPI.Comparison.Entry], by backend: String) throws(ThumblatchError) {
    let lowest: UInt64? = payments.compactMap { $0.counter.flatMap { UInt64($0) } }.min()
    try vault.commit { draft, _ in
      if let lowest, lowest > 0, lowest <= draft.device.outbox.confirmed[backend] ?? 0 {
        draft.device.outbox.confirmed[backend] = lowest - 1
      }
      draft.device.outbox.lacking.insert(backend)
      draft.log.append(AuditRecord(.settled) { $0.detail = "\(backend) lacks payments: \(payments.count)" })
    }
  }

  /// Notes that the backend lacks nothing up to this counter. Only the dropping of old payments needs to know, so it
  /// is written only when what is on disk has fallen far behind, or says that the backend lacks some.
  public func confirm(upTo counter: UInt64, for backend: String) throws(ThumblatchError) {
    let stored: UInt64 = try catalog().outbox.confirmed[backend] ?? 0
    let lag: Int = max(1, min(1000, vault.settings.paymentLimit / 2))
    let isBehind: Bool = try vault.withStore { store in
      guard counter > stored, let newest = try store.tables.payments(before: .max, limit: 1).first,
        newest.number > lag
      else { return false }
      // A record may be damaged, so a few are tried.
      for row in try store.tables.payments(before: newest.number - Int64(lag) + 1, limit: 8) {
        if let record = try store.intactEntry(row.lookup)?.record { return record.counter > stored }
      }
      return false
    }
    let wasLacking: Bool = try catalog().outbox.lacking.contains(backend)
    guard isBehind || wasLacking else { return }
    try vault.commit { draft, _ in
      draft.device.outbox.confirmed[backend] = counter
      draft.device.outbox.lacking.remove(backend)
    }
  }

  /// Takes a payment whose record is damaged out of the queue, since the backend's administrator has written it off.
  public func writeOff(_ entry: OfflineQueue.Entry) throws(ThumblatchError) {
    try vault.commit { draft, _ in
      _ = draft.device.outbox.offline.queue.recordAnswer(.declined, about: entry.payment)
      // No app can be told, since the payment's id went with its record.
      draft.device.outbox.offline.queue.appLearned(of: entry.payment)
      draft.device.outbox.unsettled[entry.payment] = nil
      draft.log.append(
        AuditRecord(.settled) { $0.detail = "a damaged payment of \(entry.money): written off" })
    }
  }
}

extension OutboxState {
  /// It rises whenever a payment gets its outcome.
  public var settledCount: Int { entered - unsettled.count }
}

extension OfflineQueue.Entry {
  /// All that the backend can be told of a queued payment whose receipt is of no use.
  public var claimAsDamaged: DeviceAPI.Claim {
    var claim = DeviceAPI.Claim(.damaged)
    claim.unsigned = DeviceAPI.Claim.Unsigned(key: "damaged-\(payment.prefix(32))", money: money)
    return claim
  }
}

extension PaymentRecord {
  public func claim(as state: DeviceAPI.ClaimedState) -> DeviceAPI.Claim {
    var claim: DeviceAPI.Claim = unsignedClaim(as: state)
    if payer.method != .serverPIN, let signed = approvals.last {
      (claim.receipt, claim.enrollmentId, claim.unsigned) = (signed.receipt, signed.credential.listedAs, nil)
    }
    return claim
  }

  /// The last has only the key, the amount and the action, so that the backend hears even of a payment whose receipt or
  /// values it will never take.
  fileprivate func claimForms(as state: DeviceAPI.ClaimedState) -> [DeviceAPI.Claim] {
    var bare = DeviceAPI.Claim(state)
    bare.unsigned = DeviceAPI.Claim.Unsigned(key: idempotencyKey, money: payment.money)
    bare.unsigned?.action = payment.action.rawValue
    let full: DeviceAPI.Claim = claim(as: state)
    return full.receipt == nil ? [full, bare] : [full, unsignedClaim(as: state), bare]
  }

  private func unsignedClaim(as state: DeviceAPI.ClaimedState) -> DeviceAPI.Claim {
    var claim = DeviceAPI.Claim(state)
    claim.account = payer.account
    if case .approved(let id, _) = outcome { claim.transactionId = id }
    var unsigned = DeviceAPI.Claim.Unsigned(key: idempotencyKey, money: payment.money)
    (unsigned.reference, unsigned.action) = (payment.id, payment.action.rawValue)
    (unsigned.payee, unsigned.fields) = (payment.payee, payment.fields)
    (unsigned.operator, unsigned.time) = (payer.name, WallClock.timestamp(payer.time))
    claim.unsigned = unsigned
    return claim
  }
}

extension OutboxEntry {
  /// Nil if the backend need not have it. A declined offline payment is a link of the chain, so it must.
  fileprivate var claimedState: DeviceAPI.ClaimedState? {
    switch state {
    case .settled(.approved): .approved
    case .settled(.handedOver): .handedOver
    case .settled(.declined): record.wasOffline == true ? .declined : nil
    case .unsent, .unknown, .queued: nil
    }
  }
}

extension Catalog {
  /// Every URL at which this backend's database has answered. No other server is shown the payments made there.
  fileprivate func addresses(of backend: String) -> Set<String> {
    let ledger: String? = link(to: backend).contact?.ledger
    return Set(device.links.values.compactMap(\.contact).filter { $0.ledger == ledger }.flatMap(\.urls))
  }
}

extension Store {
  fileprivate func row(number: Int64) throws -> Tables.PaymentRow? {
    guard number > 0 else { return nil }
    return try tables.payments(after: number - 1, sparingNewest: 0, limit: 1).first { $0.number == number }
  }

  fileprivate func mark(from text: String?) throws -> LedgerMark {
    guard let text, let mark = try? JSON.decode(LedgerMark.self, from: Bytes(text.utf8)),
      mark.v == LedgerMark.version, let last = try row(number: mark.through),
      try intactEntry(last.lookup)?.record.idempotencyKey == mark.key
    else { return LedgerMark() }
    return mark
  }
}
