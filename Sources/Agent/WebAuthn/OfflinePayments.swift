import Configuration
import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Approving without the backend, and seeing that a refusal which comes later is not missed.
extension Agent {
  func queue(_ order: PaymentOrder, _ call: Call) async throws -> Approval {
    let settings: BackendSettings = order.account.settings
    guard settings.offline.isOn else { throw ThumblatchError.offlineIsOff }
    _ = try credential(of: order.account)
    if try vault.catalog().outbox.receiptKey(of: settings.name, at: settings.url) == nil {
      await forwarding[settings.name]?.fetchKey()
    }
    try vault.catalog().outbox.checkRoom(
      for: order.payment, at: settings.name, url: settings.url, within: settings.offline)
    return try await prove(order, .offline(settings.offline, sensitive: order.sensitive), call).record
      .approval(as: .queued)
  }

  func wakeForwarding() {
    for forwarder in forwarding.values { forwarder.wake() }
  }

  /// For a new watcher. Hearing is not enough to end this, since an app may crash before it has acted.
  func retellRefusals(to call: Call) async {
    guard (try? vault.catalog().outbox.queue.unheard.isEmpty) == false else { return }
    for entry in (try? await vault.unheardRefusals()) ?? [] where call.caller.sees(entry.record) {
      if case .settled(let outcome) = entry.state { call.emit(Event(settling: entry.record, as: outcome)) }
    }
  }

  /// Called when a caller is given a payment's state. If the note fails, a refusal is only told once more.
  func noteLearned(_ entry: OutboxEntry, by caller: Caller) async {
    guard entry.record.wasOffline == true, entry.record.user == caller.user,
      case .settled(.declined) = entry.state
    else { return }
    try? await vault.noteAppLearned(of: entry.record.payment.id)
  }
}

extension OutboxInfo {
  init(_ outbox: OutboxState?) {
    self.init(payments: outbox?.count ?? 0, outcomeUnknown: outbox?.unknownCount ?? 0)
    guard let outbox, outbox.usesOffline else { return }
    let queue: OfflineQueue = outbox.queue
    (queued, held, refused) = (queue.entries.count, queue.entries.count(where: \.isHeld), queue.unheard.count)
    queuedTotals = queue.totals.reduce(into: [:]) { $0[$1.currency.code] = $1.decimal }
  }
}
