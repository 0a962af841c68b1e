import Accounts
import BackendClients
import Configuration
import Cryptography
import EventLoop
import Gatekeeper
import Posix
import ThumblatchModel
import Vault

/// Hands one backend the payments that it has lost, and then the offline ones in the queue's order, in any session or none.
@ServiceActor
final class Forwarding {
  /// Between two questions about a payment that the backend holds.
  private static let pause: Duration = .seconds(300)

  private let access: BackendAccess<OutboxStore>
  private let settings: BackendSettings
  private let job: RetryingJob
  private let catchUp: CatchUp
  /// The device for which the backend was asked for its key since the last start or sign-in.
  private var keyAskedFor: String?
  private var isStopped: Bool = false

  init(to settings: BackendSettings, _ access: BackendAccess<OutboxStore>) {
    (self.settings, self.access) = (settings, access)
    catchUp = CatchUp(with: settings, vault: access.vault)
    job = RetryingJob("sending offline payments to \(settings.name)")
    job.work = { [weak self] in try await self?.forwardAll() }
  }

  /// For when there is a new payment, or a sign that the backend can be reached.
  func wake() {
    guard !isStopped, let catalog = try? access.vault.catalog(),
      let client = access.deviceClients.registeredClient(of: settings.name),
      !catalog.outbox.queue.entries.isEmpty || keyAskedFor != catalog.deviceID || catchUp.isDue(client)
    else { return job.stop() }
    job.start()
  }

  /// Asks for the backend's key at once, for a person who waits. A failure is left to the retries.
  func fetchKey() async {
    keyAskedFor = nil
    // Without offline payments the person need not wait for a whole round, which may compare the ledger.
    if !settings.offline.isOn, let client = access.deviceClients.registeredClient(of: settings.name) {
      _ = try? await key(from: client)
    }
    wake()
    if settings.offline.isOn { await job.runNow() }
  }

  /// Compares the ledger at once, for a person who waits. True if it still lacks the sale that this refund gives back.
  func backendLacksSale(of refund: Payment) async throws -> Bool {
    guard access.deviceClients.registeredClient(of: settings.name) != nil else { return false }
    let request: Int = catchUp.request()
    wake()
    let failure: (any Error)? = await job.runNow()
    if !catchUp.hasAnswered(request), let error = failure as? ThumblatchError { throw error }
    return catchUp.hasLostSale(of: refund)
  }

  func stop() {
    isStopped = true
    job.stop()
  }

  private func forwardAll() async throws {
    job.interval = nil
    guard let client = access.deviceClients.registeredClient(of: settings.name) else { return }
    let hasQueue: Bool = try !access.vault.catalog().outbox.queue.entries.isEmpty
    // First, so that no queued refund overtakes a sale that the backend has lost.
    if hasQueue || catchUp.isDue(client) { try await catchUp.compare(with: client) }
    guard let key = try await key(from: client), hasQueue else { return }
    var round = OfflineQueue.Round(to: key.receiptKeyName)
    while let entry = try access.vault.catalog().outbox.queue.next(in: &round) {
      guard let record = try await access.vault.record(of: entry),
        let receipt = record.approvals.last?.receipt
      else {
        // The record is damaged. It stays in the queue, in case the disk is mended.
        if try await access.vault.recordAnswer(nil, about: entry) == .hold {
          Log.error("a queued payment of \(entry.money) for \(settings.name) is damaged, and cannot be sent")
        }
        if case .declined = try await client.handIn([entry.claimAsDamaged]) {
          try await access.vault.writeOff(entry)
          continue
        }
        job.interval = Self.pause
        continue
      }
      if try await access.vault.mustWaitForSale(record.payment) || catchUp.hasLostSale(of: record.payment) {
        _ = try await access.vault.recordAnswer(nil, about: entry)
        job.interval = Self.pause
        continue
      }
      var delivery: Delivery? = try await client.upload(receipt)
      // What the backend cannot take is put before its administrator in as full a form as it will accept.
      if delivery == nil {
        delivery = try await client.handIn([record.claim(as: .queued), entry.claimAsDamaged])
      }
      let outcome: PaymentState.Outcome? = delivery.flatMap { PaymentState.Outcome($0) }
      switch try await access.vault.recordAnswer(outcome, about: entry) {
      case .settle: if let outcome { access.events.announce(record, outcome) }
      case .hold: Log.warning("the backend \(settings.name) has not decided on the receipt \(receipt.hash)")
      case .nothing: break
      }
      if outcome == nil { job.interval = Self.pause }
    }
  }

  /// The backend's receipt key. Queued payments name this key and not a URL, so they still reach a backend that has
  /// moved, and are never sent to another one that answers at its old address.
  private func key(from client: DeviceClient) async throws -> PublicKey? {
    let device: String = try access.vault.catalog().deviceID
    if keyAskedFor != device {
      let hasQueue: Bool = try !access.vault.catalog().outbox.queue.entries.isEmpty
      let forOffline: Bool = settings.offline.isOn || hasQueue
      if let key = try await client.receiptKey(isRequired: forOffline) {
        try await access.vault.store(
          access.runner.authorize(.speakForDevice(backend: settings.name), for: .own), receiptKey: key,
          from: settings.url, forOffline: forOffline)
      }
      keyAskedFor = device
    }
    return try access.vault.catalog().outbox.receiptKey(of: settings.name, at: settings.url)
  }
}
