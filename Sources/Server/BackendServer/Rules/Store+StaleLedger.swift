import BackendWire
import ThumblatchModel

/// After a restore the ledger may lack credits and top-ups, so for a while it declines nothing for want of them.
extension Store {
  /// How long after the last sign of a restore the ledger may still be behind.
  private static let staleFor: Duration = .seconds(7 * 86_400)
  private static let uncovered: String = "the ledger does not cover it, and may be behind after a restore"

  /// Why a queued receipt that could otherwise be paid is held, if it is.
  func reasonToHold(uncovered receipt: ReceiptRecord, on account: Account, at now: Moment) throws -> String? {
    try !covers(receipt, on: account) && mayBeStale(for: account.id, on: receipt.device, at: now)
      ? Self.uncovered : nil
  }

  /// Why the receipt must go on waiting, if it is held for want of cover.
  func lackOfCover(for receipt: ReceiptRecord, on account: Account) throws -> String? {
    guard receipt.claimed == nil, receipt.reason == ReceiptRecord.reason(forHold: Self.uncovered) else {
      return nil
    }
    return try obstacle(toClaimed: receipt, on: account)
  }

  /// Pays the account's queued receipts that were held for want of cover and have it now, and wakes their devices.
  /// If a receipt's device, key or account has been stopped meanwhile, it is left to the administrator.
  func enterCoveredReceipts(on account: Account, at now: Moment) throws {
    guard try accounts.disabledSince(account: account.id) == nil else { return }
    for var receipt in try receipts.held(by: account, because: ReceiptRecord.reason(forHold: Self.uncovered))
    {
      guard let payer = try payer(of: receipt), try covers(receipt, on: payer),
        try !holdsTopUp(refundedBy: receipt.envelope, of: payer.id),
        try enrollment(behind: receipt)?.revoked == nil,
        let device = try devices.find(id: receipt.device), device.revoked == nil
      else { continue }
      try postToLedger(&receipt, on: payer, refusal: nil, hold: nil, at: now)
      try receipts.saveOutcome(of: receipt)
      try push(PushPayload(.orders), to: [device.pushAddress], until: now + PushCache.lifetime)
    }
  }

  /// Whether this is a refund of a top-up that is not in the ledger and may yet be entered.
  func awaitsTopUp(refundedBy envelope: Envelope, of account: Account, at now: Moment) throws -> Bool {
    guard envelope.action == Envelope.refundAction, let name = envelope.fields[Envelope.refundedField]
    else { return false }
    if try holdsTopUp(refundedBy: envelope, of: account.id) { return true }
    return try sales(named: name, byRefund: envelope, of: account).isEmpty
      && mayBeStale(for: account.id, on: envelope.device, at: now)
  }

  private func covers(_ receipt: ReceiptRecord, on account: Account) throws -> Bool {
    try Posting(receipt, on: account).judge(in: self).refusal == nil
  }

  private func mayBeStale(for account: String, on device: String, at now: Moment) throws -> Bool {
    let start: Moment = now + (.zero - Self.staleFor)
    return try restores.hasSign(for: .account, account, since: start)
      || restores.hasSign(for: .device, device, since: start)
  }
}

extension ReceiptRecord {
  static func reason(forHold cause: String) -> String { "It is held for the administrator: \(cause)." }
}
