import BackendWire
import Posix

/// When a payment was made at the till, and what its app calls it.
struct Sale {
  /// No device whose clock is set signs an earlier time: the start of 2026.
  private static let earliest: Int64 = 1_767_225_600

  let time: Moment
  let reference: String?

  /// A payment that is made online is made as it arrives, so the server's clock dates it.
  init(_ envelope: Envelope?, at arrival: Moment) { (time, reference) = (arrival, envelope?.reference) }

  /// One that is handed in later has its device's time, unless that cannot be right.
  init(handedIn envelope: Envelope, at arrival: Moment) {
    let signed: Int64? = WallClock.unixSeconds(parsing: envelope.time)
    time =
      signed.flatMap {
        $0 >= Self.earliest && $0 <= arrival.unixSeconds ? Moment(unixMilliseconds: $0 * 1000) : nil
      }
      ?? arrival
    reference = envelope.reference.isEmpty ? nil : envelope.reference
  }
}

extension Store {
  /// The account's payments that a refund's `refundOf` may mean. Several are an ambiguous app's id.
  ///
  /// Apps' ids are unique only on their device. So one that the refund's own device has used means that payment and no
  /// other, also if it was declined or is another account's.
  func sales(named name: String, byRefund refund: Envelope?, of account: Account) throws -> [PaymentRecord] {
    if let payment = try payments.find(of: account, key: name) ?? payments.find(id: name) { return [payment] }
    let all: [LedgerEntry] = try ledger.entries(withReference: name).filter { $0.key != refund?.id }
    let own: [LedgerEntry] = all.filter { ($0.envelope?.device ?? $0.device) == refund?.device }
    let meant: [LedgerEntry] = (own.isEmpty ? all : own).filter {
      $0.user == account.name && $0.status == .completed && $0.action == Envelope.topUpAction
    }
    return try meant.compactMap { try payments.find(id: $0.id) }
  }

  /// Whether this is a refund that may mean a top-up whose receipt is held, by the rule of `sales`.
  /// `account` is the id of the refund's account, if that is known.
  func holdsTopUp(refundedBy refund: Envelope, of account: String?) throws -> Bool {
    guard refund.action == Envelope.refundAction, let name = refund.fields[Envelope.refundedField],
      try !payments.contains(key: name), try payments.find(id: name) == nil
    else { return false }
    if try receipts.holds(keyOrID: name, beside: refund.id) { return true }
    let held: [ReceiptRecord] = try receipts.held(withReference: name).filter {
      $0.envelope.action == Envelope.topUpAction
    }
    guard !held.isEmpty else { return false }
    if held.contains(where: { $0.device == refund.device }) { return true }
    let hasOwn: Bool = try ledger.entries(withReference: name).contains {
      $0.key != refund.id && ($0.envelope?.device ?? $0.device) == refund.device
    }
    return try !hasOwn && held.contains { try account == nil || (payer(of: $0)?.id ?? account) == account }
  }

  /// Gives a receipt that was declined with no payment its place in the lists and the feed, since its goods have left.
  func listAsDeclined(_ receipt: ReceiptRecord, at now: Moment) throws {
    try ledger.add(
      declined: receipt, as: Sale(handedIn: receipt.envelope, at: receipt.received),
      of: payer(of: receipt)?.id, at: now)
    try feed.add(.payment, about: receipt.hash)
  }
}
