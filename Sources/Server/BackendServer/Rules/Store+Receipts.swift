import BackendWire
import ThumblatchModel

/// A receipt's place in its chain, and its way into the ledger.
extension Store {
  /// Takes the receipt's counter. Returns its flags, and whether another approval had the counter first.
  ///
  /// A clone's receipt takes no counter, since the device that it was copied from still needs them.
  func placeInChain(_ receipt: ReceiptRecord, from device: DeviceRecord) throws -> (
    flags: [ChainFlag], repeatsCounter: Bool
  ) {
    let envelope: Envelope = receipt.envelope
    guard receipt.proof != nil else { return ([], false) }
    let holder: String =
      try device.callerIsClone
      ? receipt.hash
      : receipts.claim(
        counter: envelope.counter, on: device.id, for: receipt.hash, isOffline: envelope.offline != nil
      ).hash
    guard let previous = envelope.offline?.previous else { return ([], holder != receipt.hash) }
    let others: [ChainNeighbor] = try receipts.neighbors(on: device.id, previous: previous, key: envelope.id)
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

  /// The key that signed the receipt. Nil if nothing was signed, or the backend does not know the key.
  func enrollment(behind receipt: ReceiptRecord) throws -> Enrollment? {
    guard let proof = receipt.proof, let key = try credentials.anyEnrollment(credentialID: proof.credentialID)
    else { return nil }
    guard key.credential.publicKey == proof.publicKey, (key.device ?? receipt.device) == receipt.device else {
      throw Refusal.keyNotOnDevice
    }
    return key
  }

  /// The account that registered the receipt's key, or else the one that its device names. Nil if there is no such
  /// account, or another key has since been registered under the receipt's credential id.
  func payer(of receipt: ReceiptRecord) throws -> Account? {
    do {
      return try enrollment(behind: receipt).map(\.account).flatMap(accounts.find(id:))
        ?? receipt.claimedAccount.flatMap(accounts.find(named:))
    } catch is Refusal {
      return nil
    }
  }

  /// Whether the receipt provably draws on an account that its device's site may use now.
  ///
  /// A device can name any account and make any key, so only a key that the backend has registered counts.
  func isSitesToPay(_ receipt: ReceiptRecord) throws -> Bool {
    let signer: Enrollment?
    do { signer = try enrollment(behind: receipt) } catch is Refusal { return false }
    guard receipt.claimed == nil, let key = signer, !key.wasNeverValid, key.device == receipt.device,
      try accounts.disabledSince(account: key.account) == nil,
      try departure(ofOwnerOf: key, from: receipt.device) == nil,
      try departure(of: receipt.envelope.operator, in: receipt.envelope) == nil
    else { return false }
    // The roster gives the right to a vouched key's account. To any other, the key itself is the only right.
    if key.person != nil { return try isStillLinked(key) }
    return try key.revoked == nil && restores.advanceRevocation(of: .key, key.id) == nil
  }

  /// Pays the receipt unless there is a `refusal` or a `hold`, and sets its outcome, which the caller saves.
  /// If its idempotency key already has a payment, that one's outcome is reused and no money moves.
  ///
  /// Without an account there must be a refusal or a hold.
  @discardableResult
  func postToLedger(
    _ receipt: inout ReceiptRecord, on account: Account?, refusal: String?, hold: String?, at now: Moment
  ) throws -> PaymentRecord? {
    let envelope: Envelope = receipt.envelope
    let amount: Money = try envelope.money()
    var (payment, refusal): (PaymentRecord?, String?) = (
      try account.flatMap { try payments.find(of: $0, key: envelope.id) }, refusal
    )
    if let earlier = payment {
      let receiptKey = try ReceiptKey(in: self)
      if earlier.amount != amount || earlier.action != envelope.action
        || receiptKey.hashed(earlier.members, key: envelope.id)
          != receiptKey.hashed(receipt.members, key: envelope.id)
      {
        (payment, refusal) = (nil, "The receipt's id belongs to another payment.")
      }
    } else if let account, receipt.claimed == nil, amount.currency != account.balance.currency {
      refusal = envelope.wrongCurrency(for: account)
    } else if receipt.claimed != .approved, try payments.isVoided(key: envelope.id) {
      refusal = "The receipt's id was voided before it came."
    } else if refusal == nil, hold == nil {
      guard let account, amount.currency == account.balance.currency else { throw damage(to: "receipt") }
      try keepAsEvidence(keyOf: receipt, under: account, at: now)
      var posting = try Posting(receipt, on: account)
      if let id = receipt.claimedPayment, try payments.find(id: id) == nil { posting.formerID = id }
      payment = try posting.post(in: self, at: now)
    }
    if let payment { refusal = payment.refusal }
    let isHeld: Bool = payment == nil && refusal == nil
    receipt.status = isHeld ? .pending : refusal == nil ? .completed : .failed
    (receipt.reason, receipt.payment) = (
      isHeld ? hold.map(ReceiptRecord.reason(forHold:)) : refusal, payment?.id
    )
    if payment == nil, !isHeld { try listAsDeclined(receipt, at: now) }
    return payment
  }

  /// A payment's proof needs its key. One that the backend does not know is entered so that it can approve nothing.
  private func keepAsEvidence(keyOf receipt: ReceiptRecord, under account: Account, at now: Moment) throws {
    guard let proof = receipt.proof, try enrollment(behind: receipt) == nil else { return }
    var key = Enrollment(lost: proof, id: newID(), of: account, at: now)
    key.revoked = key.enrolled
    _ = try credentials.add(key, by: nil)
  }
}

extension Posting {
  init(_ receipt: ReceiptRecord, on account: Account) throws {
    self.init(
      account: account, key: receipt.envelope.id, amount: try receipt.envelope.money(),
      members: receipt.members,
      proof: receipt.proof, session: "", device: receipt.device)
    earlierSale = Sale(handedIn: receipt.envelope, at: receipt.received)
  }
}

extension Enrollment {
  /// The key that made `proof`, for a backend that has no record of it.
  init(lost proof: Proof, id: String, of account: Account, at now: Moment) {
    self.init(
      id: id, account: account.id,
      credential: CredentialRecord(
        id: proof.credentialID, publicKey: proof.publicKey, counter: 0, isBackupEligible: false),
      deviceName: nil, platform: nil, enrolled: now, device: proof.envelope.device)
  }
}

extension Refusal {
  static let keyNotOnDevice: Refusal = Refusal(
    .receiptInvalid, "The key that signed the receipt is not registered on this device.")
}
