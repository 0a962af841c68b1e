import Accounts
import BackendClients
import BackendWire
import Cryptography
import EventLoop
import Prompting
import Roaming
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Joining a fleet with a one-time code.
@ServiceActor
package struct Joining {
  let vault: RemoteStore
  let runner: GateRunner
  let accounts: AccountRegistry
  let push: PushService
  let settings: LiveSettings

  var routes: [APIRoute] {
    [APIRoute(join), APIRoute(admit)]
  }

  package func join(_ request: Join, _ call: Call) async throws -> FleetInfo {
    _ = try await runner.authorize(.maintain(.join), for: call)
    let (code, backend) = (try JoinCode(parsing: request.joinCode), try fleetBackend(request.backend))
    try check(siteKey: request.siteKey)
    let catalog: Catalog = try vault.catalog()
    guard !catalog.isRevoked else { throw ThumblatchError.deviceRevoked }
    if let other = fleetInfo?.backend, other != backend {
      throw ThumblatchError(.alreadyExists, "This device already belongs to the fleet at \(other.quoted).")
    }
    guard let orders = push.orders(from: backend) else { throw ThumblatchError.callerLeft }
    let key: PublicKey = try await orders.client.join(
      with: code, as: catalog.devicePublicKey, name: catalog.deviceName,
      moved: vault.hasJoined(fleet: code.fleet, besides: backend))
    try await orders.join {
      try await vault.join(
        runner.authorize(.maintain(.join), for: call), fleet: code.fleet, key: key, at: backend,
        as: catalog.deviceID)
    }
    guard let info = fleetInfo else { throw ThumblatchError.callerLeft }
    guard let siteKey = request.siteKey else { return info }
    return try await admit(afterJoiningWith: siteKey, call)
  }

  /// Its error says that the joining need not be repeated.
  package func admit(afterJoiningWith siteKey: String, _ call: Call) async throws -> FleetInfo {
    do {
      return try await admit(AdmitToSite(siteKey: siteKey), call)
    } catch let error as ThumblatchError {
      throw ThumblatchError(
        error.code,
        "The device has joined, but does not roam. \(error.message) Try again with: thumblatch join --site-key-file FILE",
        action: error.action, retryAfter: error.retryAfter.map { .seconds($0) })
    }
  }

  package func admit(_ request: AdmitToSite, _ call: Call) async throws -> FleetInfo {
    _ = try await runner.authorize(.maintain(.join), for: call)
    let key = try SiteKey(parsing: request.siteKey)
    guard let orders = fleetInfo.flatMap({ push.orders(from: $0.backend) }) else {
      throw ThumblatchError(
        .invalidRequest, "This device is in no fleet yet. Give a join code with the site key.")
    }
    try await orders.membership.sharing.admit(with: key, destroyingItems: request.reset == true) {
      try await runner.authorize(.maintain(.join), for: call)
    }
    guard let info = fleetInfo else { throw ThumblatchError.callerLeft }
    return info
  }

  /// Throws if it is given and does not have the form of one.
  package func check(siteKey: String?) throws { _ = try siteKey.map(SiteKey.init(parsing:)) }

  /// Throws if `join` would refuse the code's form or the backend's name.
  package func check(code: String, backend: String?) throws {
    _ = (try JoinCode(parsing: code), try fleetBackend(backend))
  }

  /// Throws unless the backend can be reached and speaks the device protocol. It needs no vault.
  package func checkAnswers(_ backend: String) async throws {
    guard let found = accounts.backend(named: try fleetBackend(backend)) else {
      throw ThumblatchError.callerLeft
    }
    _ = try await found.client.connection.deviceNonce()
  }

  /// Nil unless the device has joined at a backend that is still configured.
  package var fleetInfo: FleetInfo? {
    guard let catalog = try? vault.catalog() else { return nil }
    for backend in settings.backends {
      let link: BackendLink = catalog.link(to: backend.name)
      guard let fleet = link.fleet else { continue }
      let problem: String? =
        !backend.orders
        ? "The roster is not followed without orders = yes."
        : link.isRegistered != true
          ? "The backend does not know this device. Join it again."
          : push.orders(from: backend.name)?.membership.problem
      var info = FleetInfo(
        id: fleet.key.fleetID, backend: backend.name, roster: fleet.roster,
        technicians: catalog.operators.values.count(where: \.isWorkingTechnician), problem: problem)
      (info.site, info.passedOver) = (fleet.site?.name, fleet.passedOver?.people)
      info.managersEnroll = catalog.managersEnroll ? true : nil
      info.roaming = push.orders(from: backend.name)?.membership.sharing.info
      return info
    }
    return nil
  }

  /// The one that is named, or else the only one that gives orders.
  private func fleetBackend(_ name: String?) throws(ThumblatchError) -> String {
    let names: [String] = settings.backends.filter(\.orders).map(\.name)
    let wanted: String? = name?.trimmed.lowercased() ?? (names.count == 1 ? names[0] : nil)
    if let wanted, names.contains(wanted) { return wanted }
    guard wanted != nil || names.isEmpty else {
      throw ThumblatchError(.invalidRequest, "Say which backend is meant: \(names.joined(separator: ", ")).")
    }
    throw ThumblatchError(
      .notFound,
      "Joining needs \(wanted.map { "the backend \($0.quoted)" } ?? "a backend") with orders = yes in the "
        + "configuration. Set that, and restart the agent.")
  }
}
