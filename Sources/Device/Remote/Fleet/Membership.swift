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
  let sharing: SiteSharing
  /// A job of its own, so that the roster and the orders cannot hold each other up.
  private let fetching: RetryingJob
  private let reports: Reports
  private let context: ChannelContext
  private let scanner: Scanner
  private let client: DeviceClient
  /// The roster that the backend last said it has.
  private var offered: (version: Int64, revision: String?)?
  private var isActive: Bool = false
  /// The first report waits for the first roster, or it would be out of date for a whole interval.
  private var isJoining: Bool = false
  /// Why the last roster could not be fetched or was refused.
  private(set) var problem: String?

  init(_ context: ChannelContext, client: DeviceClient, reports: Reports, scanner: Scanner) {
    (self.context, self.client) = (context, client)
    (self.reports, self.scanner) = (reports, scanner)
    sharing = SiteSharing(context, client: client, scanner: scanner)
    fetching = RetryingJob("fetching the roster from \(context.name)")
    fetching.work = { try await self.fetch() }
    sharing.catchUpWithRoster = { [fetching] in await fetching.runNow() }
  }

  func update() {
    let isMember: Bool = link?.fleet != nil && link?.isRegistered == true
    if isMember != isActive {
      isActive = isMember
      isMember ? fetching.start() : fetching.stop()
    }
    if isMember, hasRoomAgain { fetching.request() }
    isMember && !isJoining ? reports.start() : reports.stop()
    reports.lookForNews()
    sharing.update(isMember: isMember && !isJoining && offered != nil)
  }

  /// Takes the roster that a list of orders names, and fetches it if the device has another.
  func noteRoster(in list: DeviceAPI.OrderList) {
    guard let version = list.roster else { return }
    sharing.note(state: list.shared)
    offered = (version, list.revision)
    if lacksOfferedRoster { fetching.request() } else { problem = nil }
  }

  func streamOpened(again: Bool) {
    guard again else { return }
    reports.sendAgain()
    sharing.streamOpenedAgain()
  }

  /// Runs `store`, and fetches the roster at once for the person who is joining the device. A failure of the
  /// fetch is left to the retries.
  func join(by store: @ServiceActor () async throws -> Void) async throws {
    isJoining = true
    defer {
      isJoining = false
      context.roundEnded()
    }
    try await store()
    offered = (.max, nil)
    context.roundEnded()
    await fetching.runNow()
  }

  func stop() {
    fetching.stop()
    fetching.work = nil
    reports.stop()
    sharing.stop()
  }

  private var access: BackendAccess<RemoteStore> { context.access }
  private var link: BackendLink? { try? access.vault.catalog().link(to: context.name) }

  private var lacksOfferedRoster: Bool {
    guard let offered, let fleet = link?.fleet else { return false }
    return offered.version != fleet.roster || offered.revision != fleet.revision
  }

  private var hasRoomAgain: Bool {
    (try? link?.fleet?.hasRoomAgain(in: access.vault.catalog())) == true
  }

  private func fetch() async throws {
    guard let fleet = link?.fleet, lacksOfferedRoster || hasRoomAgain, try !access.vault.catalog().isRevoked
    else { return }
    let wanted: (version: Int64, revision: String?)? = offered
    do {
      var fetched: VerifiedRoster = try await client.roster(signedBy: fleet.key)
      let lost: [DeviceAPI.RosterChange] = try await access.vault.rosterChanges(
        of: context.name, lackingIn: fetched)
      if !lost.isEmpty {
        Log.warning("the roster of \(context.name) may lack \(lost.count) changes, which are handed back")
        try await client.handBack(lost)
        fetched = try await client.roster(signedBy: fleet.key)
      }
      try await apply(fetched, checkedAgainst: fleet.key)
      if offered?.version == wanted?.version, offered?.revision == wanted?.revision {
        offered = (fetched.roster.version, fetched.roster.revision)
      }
      problem = nil
    } catch {
      problem =
        (error as? ThumblatchError)?.message ?? "The backend does not know this device. Join it again."
      throw error
    }
  }

  private func apply(_ verified: VerifiedRoster, checkedAgainst key: PublicKey) async throws {
    let staffing = Staffing(
      backend: context.name, signer: key.x963, version: verified.roster.version,
      people: verified.roster.people.map {
        Staffing.Person(id: $0.id, name: $0.name, number: $0.number, role: $0.role, left: $0.left)
      })
    guard
      try await access.vault.applyRoster(
        access.runner.authorize(.obey(.roster(staffing)), for: .own), from: verified)
    else { return }
    await scanner.finishForgetting()
    access.events.tellWatchers(Event(.roster) { $0.backend = context.name })
    if try !access.vault.catalog().operators.values.contains(where: \.isWorkingTechnician) {
      Log.warning("the roster leaves no technician who can get in; root can add one with thumblatch recover")
    }
  }
}
