import Accounts
import Audit
import BackendClients
import BackendWire
import EventLoop
import Gatekeeper
import Prompting
import ThumblatchModel
import Vault

/// Sends the fleet's backend the device's health and audit log: after a change, after a reconnect, and
/// otherwise only as a slow heartbeat.
@ServiceActor
final class Reports {
  private struct State: Equatable {
    let health: DeviceAPI.Health
    let head: AuditHead
  }

  private static let heartbeat: Duration = .seconds(6 * 3600)
  /// How far back a log that has forked is sent again. The backend passes over what it has.
  private static let resentEntries: Int64 = 5000

  private let context: ChannelContext
  private let client: DeviceClient
  private let scanner: Scanner
  private let sending: RetryingJob
  /// What the latest round set out to send. If it fails, the job tries again.
  private var sent: State?
  /// Its id at the event hub, where any event makes it look for news. Nil while it is stopped.
  private var watcher: CallID?
  private var isLooking: Bool = false
  private var mustLookAgain: Bool = false

  init(
    _ context: ChannelContext, client: DeviceClient, scanner: Scanner
  ) {
    self.scanner = scanner
    (self.context, self.client) = (context, client)
    sending = RetryingJob(
      "reporting to \(context.name)",
      limit: TokenBucket(burst: 1, thenEvery: context.settings.reportInterval))
  }

  func start() {
    guard watcher == nil else { return }
    let id: CallID = access.runner.nextCall()
    watcher = id
    access.events.add(watcher: id, of: Call.own.caller, { _ in self.lookForNews() }, openPrompt: nil)
    sending.work = { try await self.send() }
    sending.start()
  }

  func stop() {
    guard let id = watcher else { return }
    access.events.remove(id)
    watcher = nil
    sending.stop()
    sending.work = nil
  }

  func sendAgain() { sending.request() }

  /// Asks for a round if there is something new to tell. Looking needs no network.
  func lookForNews() {
    guard watcher != nil else { return }
    sending.interval = (try? access.vault.catalog().isRevoked) == false ? Self.heartbeat : nil
    mustLookAgain = true
    guard !isLooking else { return }
    isLooking = true
    // One look at a time, since every call asks for one, and they would pile up at the vault.
    ServiceActor.spawn { [self] in
      while mustLookAgain {
        mustLookAgain = false
        if let now = try? await state(), now != sent { sending.request() }
      }
      isLooking = false
    }
  }

  private var access: BackendAccess<RemoteStore> { context.access }

  private func state() async throws -> State {
    await scanner.awaitFirstStatus()
    await access.runner.writes.finish()
    let head: AuditHead = try await access.vault.auditHead()
    let catalog: Catalog = try access.vault.catalog()
    let reader: ReaderState = scanner.status?.state ?? .absent
    let health = DeviceAPI.Health(
      version: thumblatchVersion, anchor: catalog.anchor.rawValue,
      reader: (reader == .scanning ? .ready : reader).rawValue,
      queued: Int64(catalog.outbox.queue.entries.count),
      outcomeUnknown: Int64(catalog.outbox.unknownCount),
      roster: catalog.link(to: context.name).fleet?.roster,
      technicians: Int64(catalog.operators.values.count(where: \.isWorkingTechnician)),
      passedOver: catalog.link(to: context.name).fleet?.passedOver.map { Int64($0.people) })
    return State(health: health, head: head)
  }

  private func send() async throws {
    let now: State = try await state()
    sent = now
    let mark: DeviceAPI.AuditMark = try await client.report(now.health)
    var reached: Int64 = max(0, mark.sequence)
    if try await access.vault.auditLogHasForked(from: AuditHead(sequence: mark.sequence, hash: mark.hash)) {
      reached = max(0, min(reached, now.head.sequence) - Self.resentEntries)
    }
    while reached < now.head.sequence,
      let stretch = try await access.vault.auditStretch(
        context.speakForDevice(), after: reached, mostBytes: DeviceAPI.AuditBatch.mostBytes)
    {
      if let (entries, seal) = stretch.lines {
        try await client.handIn(DeviceAPI.AuditBatch(entries: entries, seal: seal))
      }
      reached = stretch.reached
    }
  }
}
