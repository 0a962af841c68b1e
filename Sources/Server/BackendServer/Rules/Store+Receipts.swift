import BackendWire
import ThumblatchModel

/// An offline receipt's place in its chain, and its way into the ledger.
extension Store {
  /// Takes the receipt's counter. Returns its flags, and whether another approval had the counter first.
  func placeInChain(_ receipt: ReceiptRecord) throws -> (flags: [ChainFlag], repeatsCounter: Bool) {
    let envelope: Envelope = receipt.proof.envelope
    let previous: String = envelope.offline?.previous ?? ""
    let others: [ChainNeighbor] = try receipts.neighbors(
      on: receipt.device, previous: previous, key: envelope.id)
    let holder: String = try receipts.claim(
      counter: envelope.counter, on: receipt.device, for: receipt.hash, isOffline: true
    ).hash
    let found: [(ChainFlag.Kind, String?)] = [
      (.gap, previous.isEmpty || others.contains { $0.hash == previous } ? nil : previous),
      (.fork, others.first { $0.previous == previous }?.hash),
      (.replay, holder != receipt.hash ? holder : others.first { $0.key == envelope.id }?.hash),
    ]
    return (
      found.compactMap { kind, other in other.map { ChainFlag(kind: kind, other: $0) } },
      holder != receipt.hash
    )
  }

  /// Pays the receipt unless there is a `refusal` or a `hold`, and sets its outcome, which the caller saves.
  /// If its idempotency key already has a payment, that one's outcome is reused and no money moves.
  func postToLedger(
    _ receipt: inout ReceiptRecord, by enrollment: Enrollment, refusal: String?, hold: String?, at now: Moment
  ) throws -> PaymentRecord? {
    guard let account = try accounts.find(id: enrollment.account) else { throw damage(to: "credential") }
    let envelope: Envelope = receipt.proof.envelope
    let amount: Money = try envelope.money()
    var (payment, refusal): (PaymentRecord?, String?) = (
      try payments.find(of: account, key: envelope.id), refusal
    )
    if let earlier = payment {
      let receiptKey = try ReceiptKey(in: self)
      if earlier.amount != amount || earlier.action != envelope.action
        || receiptKey.hashed(earlier.members, key: envelope.id)
          != receiptKey.hashed(receipt.members, key: envelope.id)
      {
        (payment, refusal) = (nil, "The receipt's id belongs to another payment.")
      }
    } else if amount.currency != account.balance.currency {
      refusal = envelope.wrongCurrency(for: account)
    } else if try payments.isVoided(key: envelope.id) {
      refusal = "The receipt's id was voided before it came."
    } else if refusal == nil, hold == nil {
      payment = try Posting(
        account: account, key: envelope.id, amount: amount, members: receipt.members, proof: receipt.proof,
        session: "", device: receipt.device
      ).post(in: self, at: now)
    }
    if let payment { refusal = payment.refusal }
    let isHeld: Bool = payment == nil && refusal == nil
    receipt.status = isHeld ? .pending : refusal == nil ? .completed : .failed
    (receipt.reason, receipt.payment) = (isHeld ? hold : refusal, payment?.id)
    return payment
  }
}
