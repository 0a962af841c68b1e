import Accounts
import BackendClients
import BackendWire
import Cryptography
import EventLoop
import Gatekeeper
import Posix
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Keeps a device that has joined a fleet on that fleet's roster, in any session or none.
@ServiceActor
final class Membership {
  /// A job of its own, so that the roster and the orders cannot hold each other up.
  private let fetching: RetryingJob
  private let reports: Reports
  private let context: ChannelContext
  private let scanner: Scanner
  private let client: DeviceClient
  /// The version that the backend last said it has.
  private var offered: Int64?
  private var isActive: Bool = false
  /// The first report waits for the first roster, or it would be out of date for a whole interval.
  private var isJoining: Bool = false
  /// Why the last roster could not be fetched or was refused.
  private(set) var problem: String?

  init(_ context: ChannelContext, client: DeviceClient, reports: Reports, scanner: Scanner) {
    (self.context, self.client) = (context, client)
    (self.reports, self.scanner) = (reports, scanner)
    fetching = RetryingJob("fetching the roster from \(context.name)")
    fetching.work = { try await self.fetch() }
  }

  func update() {
    let isMember: Bool = link?.fleet != nil && link?.isRegistered == true
    if isMember != isActive {
      isActive = isMember
      isMember ? fetching.start() : fetching.stop()
    }
    isMember && !isJoining ? reports.start() : reports.stop()
    reports.lookForNews()
  }

  /// Takes the roster's version that a list of orders names, and fetches the roster if the device has another.
  func noteRosterVersion(_ version: Int64?) {
    guard let version else { return }
    offered = version
    if version != link?.fleet?.roster { fetching.request() } else { problem = nil }
  }

  func streamOpened(again: Bool) { if again { reports.sendAgain() } }

  /// Runs `store`, and fetches the roster at once for the person who is joining the device. A failure of the
  /// fetch is left to the retries.
  func join(by store: @ServiceActor () async throws -> Void) async throws {
    isJoining = true
    defer {
      isJoining = false
      context.roundEnded()
    }
    try await store()
    offered = .max
    context.roundEnded()
    await fetching.runNow()
  }

  func stop() {
    fetching.stop()
    fetching.work = nil
    reports.stop()
  }

  private var access: BackendAccess<RemoteStore> { context.access }
  private var link: BackendLink? { try? access.vault.catalog().link(to: context.name) }

  private func fetch() async throws {
    guard let fleet = link?.fleet, let offered, offered != fleet.roster, try !access.vault.catalog().isRevoked
    else { return }
    do {
      var (roster, changes) = try await client.roster(signedBy: fleet.key)
      let lost: [DeviceAPI.RosterChange] =
        if let changes { try await access.vault.rosterChanges(of: context.name, lackingIn: changes) } else {
          []
        }
      if !lost.isEmpty {
        Log.warning(
          "the roster of \(context.name) lacks changes to \(lost.count) people, which are handed back")
        try await client.handBack(lost)
        (roster, changes) = try await client.roster(signedBy: fleet.key)
      }
      try await apply(roster, keeping: changes ?? [], signedBy: fleet.key)
      if self.offered == offered { self.offered = roster.version }
      problem = nil
    } catch {
      problem =
        (error as? ThumblatchError)?.message ?? "The backend does not know this device. Join it again."
      throw error
    }
  }

  private func apply(_ roster: Roster, keeping changes: [DeviceAPI.RosterChange], signedBy key: PublicKey)
    async throws
  {
    let staffing = Staffing(
      backend: context.name, signer: key.x963, version: roster.version,
      people: roster.people.map { Staffing.Person(id: $0.id, name: $0.name, role: $0.role, left: $0.left) })
    guard
      try await access.vault.applyRoster(
        access.runner.authorize(.obey(.roster(staffing)), for: .own), keeping: changes)
    else { return }
    await scanner.finishForgetting()
    access.events.tellWatchers(Event(.roster) { $0.backend = context.name })
    if try !access.vault.catalog().operators.values.contains(where: \.isWorkingTechnician) {
      Log.warning("the roster leaves no technician who can get in; root can add one with thumblatch recover")
    }
  }
}
