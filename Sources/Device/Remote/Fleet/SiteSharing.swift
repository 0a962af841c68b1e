import Accounts
import BackendClients
import BackendWire
import EventLoop
import Gatekeeper
import Prompting
import Roaming
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Exchanges fingers and PINs with the other devices of a roaming site, and tells the backend who is enrolled here.
@ServiceActor
final class SiteSharing {
  /// Uses of fingers start no exchange of their own, and wait for this one at the latest.
  private static let heartbeat: Duration = .seconds(6 * 3600)

  /// Awaited before each exchange. A record is passed over while its person is not here, and its key may go meanwhile.
  var catchUpWithRoster: @ServiceActor () async -> Void = {}

  private let context: ChannelContext
  private let client: DeviceClient
  private let scanner: Scanner
  private let exchange: Exchange
  private let job: RetryingJob
  /// The vault as it was when an exchange was last asked for. Nil while the device is in no fleet.
  private var seen: (opening: UInt64, revision: UInt64, sensor: Sensor?)?
  /// The backend as it was after the last exchange.
  private var level: (revision: Int64, state: String)?
  private var reported: DeviceAPI.Enrollments?
  private var failure: String?

  init(_ context: ChannelContext, client: DeviceClient, scanner: Scanner) {
    (self.context, self.client, self.scanner) = (context, client, scanner)
    exchange = Exchange(between: VaultCopy(context: context, scanner: scanner), and: client)
    job = RetryingJob(
      "sharing enrollments with \(context.name)", limit: TokenBucket(burst: 30, thenEvery: .seconds(2)))
    job.interval = Self.heartbeat
    job.work = { [weak self] in try await self?.run() }
  }

  /// Nil where the site does not roam.
  var info: RoamingInfo? {
    guard let catalog, catalog.link(to: context.name).fleet?.site?.roaming == true else { return nil }
    return RoamingInfo(
      admitted: isAdmitted, current: level != nil && failure == nil,
      people: catalog.operators.values.count(where: \.roams), problem: isAdmitted ? failure : nil)
  }

  func update(isMember: Bool) {
    guard isMember, catalog?.isRevoked == false else {
      seen = nil
      return job.stop()
    }
    let snapshot: Vault.Snapshot = context.access.vault.snapshot
    let now = (opening: snapshot.opening, revision: snapshot.siteRevision, sensor: scanner.sensor)
    guard seen.map({ $0 != now }) ?? true else { return }
    seen = now
    exchange.lookAgain()
    job.start()
  }

  /// Takes the site's state that a list of orders names.
  func note(state: String?) { if isAdmitted, state != level?.state { job.request() } }

  /// The backend may have been restored.
  func streamOpenedAgain() {
    reported = nil
    job.request()
  }

  /// Fetches the whole staff at once for the person who is setting the device up. A failure of that is left to the retries.
  func admit(with key: SiteKey, destroyingItems: Bool, under grant: @ServiceActor () async throws -> Grant)
    async throws
  {
    let overview: DeviceAPI.SiteOverview = try await client.overview()
    let keepers: [String: OperatorName] = destroyingItems ? [:] : catalog?.unsharedKeepers ?? [:]
    let atStake: [DeviceAPI.RecordName] = overview.people
      .filter { keepers[$0.person] != nil && $0.tag(of: .credentials) != nil }
      .map { DeviceAPI.RecordName($0.person, .credentials) }
    let records: [DeviceAPI.SealedRecord] = Array(try await client.readAll(atStake).values)
    try await context.access.vault.admit(grant(), to: overview, with: key, atStake: records)
    await job.runNow()
  }

  func stop() { job.stop() }

  private var catalog: Catalog? { try? context.access.vault.catalog() }

  private var isAdmitted: Bool {
    guard let catalog, let site = catalog.link(to: context.name).fleet?.site else { return false }
    return catalog.roamingSite == site.id
  }

  private func run() async throws {
    do {
      if isAdmitted {
        await catchUpWithRoster()
        try await context.access.vault.updateRecords(context.speakForDevice())
        let overview: DeviceAPI.SiteOverview = try await exchange.run()
        level = (overview.revision, overview.state)
      }
      failure = nil
    } catch {
      failure =
        (error as? ThumblatchError)?.message ?? "The backend does not know this device. Join it again."
      throw error
    }
    await scanner.awaitFirstStatus()
    let enrollments = DeviceAPI.Enrollments(
      revision: isAdmitted ? level?.revision : nil, people: try enrolled(on: scanner.sensor))
    guard enrollments != reported else { return }
    try await client.report(enrollments)
    reported = enrollments
  }

  private func enrolled(on sensor: Sensor?) throws -> [DeviceAPI.Enrolled] {
    try context.access.vault.catalog().operators.values.compactMap { stored in
      guard let person = stored.person, stored.hasPIN || !stored.templates.isEmpty else { return nil }
      return DeviceAPI.Enrolled(person: person, fingers: stored.fingerCount(on: sensor), pin: stored.hasPIN)
    }.sorted { $0.person < $1.person }
  }
}

extension DeviceClient: SiteBackend {}

/// The vault's side of an exchange.
@ServiceActor
private struct VaultCopy: SiteCopy {
  let context: ChannelContext
  let scanner: Scanner

  private var vault: RemoteStore { context.access.vault }

  func membership() async throws -> SiteMembership { try await vault.membership(context.speakForDevice()) }

  func store(_ membership: SiteMembership) async throws {
    try await vault.store(context.speakForDevice(), membership)
  }

  func holdings() async throws -> [String: Holding] { try await vault.holdings(context.speakForDevice()) }

  func merge(_ deliveries: [String: Delivered]) async throws {
    // Log entries that are still on their way would come after an erasure, and keep their text.
    await context.access.runner.writes.finish()
    try await vault.merge(context.speakForDevice(), deliveries)
    await scanner.finishForgetting()
  }

  func parcels(of people: [String]) async throws -> [String: Parcel] {
    try await vault.parcels(context.speakForDevice(), of: Set(people))
  }

  func compute<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
    try await offLoop { Result(catching: work) }.get()
  }
}
