import BackendWire
import HTTPServer
import ThumblatchModel

/// What the page shows of sites, of the roster, of join codes and of who did what.
struct ListViews: Sendable {
  private typealias Members = [String: String?]

  let database: BackendDatabase

  /// All at once, since the page's forms offer them as choices.
  func sites(_ call: Call, in scope: AdminScope) throws -> Response {
    var search = try Search(call, in: scope)
    search.limit = .max
    let entries: [Members] = try SiteAdministration(database).sizes().filter { scope.sees(site: $0.site.id) }
      .map {
        [
          "id": $0.site.id, "name": $0.site.name, "people": String($0.people), "devices": String($0.devices),
          "roaming": $0.site.isRoaming ? "yes" : "no",
          "managersEnroll": $0.site.managersEnroll ? "yes" : "no",
          "account": $0.site.account,
        ]
      }
    return try .ok("Sites.", Self.page(of: entries, matching: search, in: ["name", "account"]))
  }

  /// An entry for each person at each site.
  func people(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: ["left"])
    let entries: [Members] = try database.snapshot { store in
      let sites: [String: String] = try Self.siteNames(for: search, in: store)
      let people: [PersonRecord] = try store.roster.people().filter {
        sites[$0.site] != nil && ($0.left != nil) == (search.filter == "left")
      }
      return people.sorted { $0.fullName < $1.fullName }.map {
        [
          "id": $0.id, "name": $0.fullName.description, "number": $0.number?.description, "site": $0.site,
          "siteName": sites[$0.site], "role": $0.role.rawValue, "account": $0.account,
          "added": $0.added.timestamp, "left": $0.left?.timestamp,
        ]
      }
    }
    return try .ok(
      "People.",
      Self.page(of: entries, matching: search, in: ["name", "number", "siteName", "role", "account"]))
  }

  func joinCodes(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: JoinCodeRecord.State.allCases.map(\.rawValue))
    let entries: [Members] = try database.snapshot { store in
      let sites: [String: String] = try Self.siteNames(for: search, in: store)
      return try store.joinCodes.all().reversed()
        .filter { sites[$0.site] != nil && (search.filter.isEmpty || $0.state.rawValue == search.filter) }.map
      {
        [
          "id": $0.id, "name": $0.name, "siteName": sites[$0.site], "state": $0.state.rawValue,
          "created": $0.created.timestamp, "expires": $0.expires.timestamp, "device": $0.device,
          "admits": String($0.admits), "used": String($0.devices.count),
        ]
      }
    }
    return try .ok(
      "Join codes.", Self.page(of: entries, matching: search, in: ["id", "name", "siteName", "device"]))
  }

  func activity(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope)
    let page: Page<Members> = try database.snapshot { store in
      try store.searches.adminActions(matching: search).map { action in
        let isSeen: Bool = try scope.sees(site: store.sites.of(device: action.subject)?.id)
        let device: DeviceRecord? = isSeen ? try store.devices.find(id: action.subject) : nil
        return [
          "time": action.time.timestamp, "actor": action.actor, "via": action.via.rawValue,
          "action": action.action, "subject": action.subject, "details": action.details,
          "attempts": action.attempts.map(String.init),
          "device": device?.id, "deviceName": device?.name,
        ]
      }
    }
    return try .ok("Who did what.", page)
  }

  /// By id, for the sites that the search may look at.
  private static func siteNames(for search: Search, in store: Store) throws -> [String: String] {
    try store.sites.all().filter { search.scope.sees(site: $0.id) && ["", $0.id].contains(search.site) }
      .reduce(into: [:]) { $0[$1.id] = $1.name }
  }

  /// For a list that is short enough to read whole. Each entry has an `id`.
  private static func page(of all: [Members], matching search: Search, in names: [String]) -> Page<Members> {
    let text: String = search.text.lowercased()
    let found: [Members] = all.filter { entry in
      text.isEmpty || names.contains { entry[$0]??.lowercased().firstRange(of: text) != nil }
    }
    let rest: ArraySlice<Members> =
      search.after.isEmpty ? found[...] : found.drop { $0["id"] != search.after }.dropFirst()
    let items = Array(rest.prefix(search.limit))
    return Page(
      items: items, next: rest.count > items.count ? items.last?["id"] ?? nil : nil, total: Int64(found.count)
    )
  }
}
