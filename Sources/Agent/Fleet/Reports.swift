import Audit
import BackendWire
import Backends
import EventLoop
import Gatekeeper
import Reader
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

  private let channel: Channel
  private let client: DeviceClient
  private let sending: Errand
  /// What the latest round set out to send. If it fails, the errand tries again.
  private var sent: State?
  /// Nil while it is stopped.
  private var watcher: CallID?
  private var isLooking: Bool = false

  init(_ channel: Channel, client: DeviceClient) {
    (self.channel, self.client) = (channel, client)
    sending = Errand(
      "reporting to \(channel.name)",
      allowance: Allowance(burst: 1, thenEvery: channel.settings.reportInterval))
  }

  func start() {
    guard watcher == nil else { return }
    let id: CallID = agent.runner.nextCall()
    watcher = id
    agent.audience.add(watcher: id, of: Call.own.caller, { _ in self.lookForNews() }, openPrompt: nil)
    sending.work = { try await self.send() }
    sending.start()
  }

  func stop() {
    guard let id = watcher else { return }
    agent.audience.remove(id)
    watcher = nil
    sending.stop()
    sending.work = nil
  }

  func sendAgain() { sending.request() }

  /// Asks for a round if there is something new to tell. Looking needs no network.
  func lookForNews() {
    guard watcher != nil, !isLooking else { return }
    sending.interval = (try? agent.vault.catalog().isRevoked) == false ? Self.heartbeat : nil
    isLooking = true
    ServiceActor.spawn { [self] in
      isLooking = false
      if let now = try? await state(), now != sent { sending.request() }
    }
  }

  private var agent: Agent { channel.agent }

  private func state() async throws -> State {
    await agent.runner.lastWrite?.value
    let head: AuditHead = try await agent.vault.auditHead()
    let catalog: Catalog = try agent.vault.catalog()
    let reader: ReaderState = agent.scanner.status?.state ?? .absent
    let health = DeviceAPI.Health(
      version: thumblatchVersion, anchor: catalog.anchor.rawValue,
      reader: (reader == .scanning ? .ready : reader).rawValue,
      queued: Int64(catalog.outbox.queue.entries.count),
      outcomeUnknown: Int64(catalog.outbox.unknownCount),
      roster: catalog.link(to: channel.name).fleet?.roster,
      technicians: Int64(catalog.operators.values.count(where: \.isWorkingTechnician)))
    return State(health: health, head: head)
  }

  private func send() async throws {
    let now: State = try await state()
    sent = now
    let mark: DeviceAPI.AuditMark = try await client.report(now.health)
    var reached: Int64 = max(0, mark.sequence)
    if try await agent.vault.auditLogParts(from: AuditHead(sequence: mark.sequence, hash: mark.hash)) {
      reached = max(0, min(reached, now.head.sequence) - Self.resentEntries)
    }
    while reached < now.head.sequence,
      let stretch = try await agent.vault.auditStretch(
        channel.speakForDevice(), after: reached, mostBytes: DeviceAPI.AuditBatch.mostBytes)
    {
      if let (entries, seal) = stretch.lines {
        try await client.handIn(DeviceAPI.AuditBatch(entries: entries, seal: seal))
      }
      reached = stretch.reached
    }
  }
}
