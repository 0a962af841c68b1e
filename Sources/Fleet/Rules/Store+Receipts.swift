import BackendWire
import ThumblatchModel

/// An offline receipt's place in its chain, and its way into the ledger.
extension Store {
  /// Takes the receipt's counter. Returns its flags, and whether another approval had the counter first.
  func link(_ receipt: ReceiptRecord) throws -> (flags: [ChainFlag], repeatsCounter: Bool) {
    let envelope: Envelope = receipt.proof.envelope
    let previous: String = envelope.offline?.previous ?? ""
    let others: [ChainNeighbor] = try neighbors(on: receipt.device, previous: previous, key: envelope.id)
    let holder: String = try claim(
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

  /// Gives the receipt its outcome, which the caller saves, and returns its payment if it has one.
  /// A key that has paid pays no more, and has the outcome that it had.
  func settle(
    _ receipt: inout ReceiptRecord, by enrollment: Enrollment, refusal: String?, hold: String?, at now: Moment
  ) throws -> PaymentRecord? {
    guard let account = try account(id: enrollment.account) else { throw damage(to: "credential") }
    let envelope: Envelope = receipt.proof.envelope
    let amount: Money = try envelope.money()
    var (payment, refusal): (PaymentRecord?, String?) = (
      try self.payment(of: account, key: envelope.id), refusal
    )
    if let earlier = payment {
      if earlier.amount != amount || earlier.members != receipt.members || earlier.action != envelope.action {
        (payment, refusal) = (nil, "The receipt's id belongs to another payment.")
      }
    } else if amount.currency != account.balance.currency {
      refusal = envelope.wrongCurrency(for: account)
    } else if try isVoided(key: envelope.id) {
      refusal = "The receipt's id was voided before it came."
    } else if refusal == nil, hold == nil {
      payment = try Posting(
        account: account, key: envelope.id, amount: amount, members: receipt.members, proof: receipt.proof,
        family: "", device: receipt.device
      ).post(in: self, at: now)
    }
    if let payment { refusal = payment.refusal }
    let isHeld: Bool = payment == nil && refusal == nil
    receipt.status = isHeld ? .pending : refusal == nil ? .completed : .failed
    (receipt.reason, receipt.payment) = (isHeld ? hold : refusal, payment?.id)
    return payment
  }
}
