import BackendWire
import ThumblatchModel

/// An approved top-up or refund on its way into the ledger.
struct Posting {
  /// As it is in the transaction that posts this.
  let account: Account
  let key: String
  let amount: Money
  let members: [String: String]
  /// Nil if the account's PIN approved it.
  let proof: Proof?
  /// The ids of the login session and the device that sent it. An offline receipt's session is empty.
  let session: String
  let device: String?

  /// Moves the money or declines to, and records which.
  func post(in store: Store, at now: Moment) throws -> PaymentRecord {
    guard proof?.envelope.action == Envelope.refundAction else {
      let refusal: String? =
        amount.minorUnits <= account.balance.minorUnits
        ? nil : "Insufficient funds: the balance of \(account.balance) does not cover \(amount)."
      return try record(change: -amount.minorUnits, unless: refusal, in: store, at: now)
    }
    let name: String = members[Envelope.refundedField] ?? ""
    guard let original = try store.payments.find(of: account, key: name) ?? store.payments.find(id: name),
      original.account.id == account.id, original.status == .completed,
      original.action == Envelope.topUpAction
    else {
      return try record(
        change: 0, unless: "This account has no completed top-up \(name.quoted) to refund.", in: store,
        at: now)
    }
    let refund: PaymentRecord = try record(
      change: amount.minorUnits, unless: objection(toRefunding: original, in: store), in: store, at: now)
    if refund.status == .completed { try store.payments.addRefund(refund, of: original) }
    return refund
  }

  private func objection(toRefunding original: PaymentRecord, in store: Store) throws -> String? {
    guard original.payee == members[TopUpRequest.payeeMember] else {
      return "The top-up to be refunded had another payee."
    }
    let left = Money(
      minorUnits: original.amount.minorUnits - (try store.payments.refunded(of: original)),
      currency: amount.currency)
    return amount.minorUnits <= left.minorUnits ? nil : "Only \(left) of the top-up is left to refund."
  }

  private func record(change: Int64, unless refusal: String?, in store: Store, at now: Moment) throws
    -> PaymentRecord
  {
    var after: Account = account
    if refusal == nil {
      after.balance = Money(minorUnits: account.balance.minorUnits + change, currency: amount.currency)
      try store.accounts.saveBalance(of: after)
    }
    let payment = PaymentRecord(
      id: newID(), account: after, key: key, amount: amount, members: members, refusal: refusal, proof: proof,
      created: now)
    try store.payments.add(payment, session: session, device: device)
    return payment
  }
}
