import BackendWire
import HTTPServer
import ThumblatchModel

/// What the page shows of sites, of the roster, of join codes and of who did what.
struct ListViews: Sendable {
  private typealias Members = [String: String?]
  private typealias Placement = EnrollmentAdministration.Placement

  private struct Person: Encodable {
    let id: String
    let name: OperatorName
    let number: StaffNumber?
    let site: String
    let siteName: String?
    let role: Role
    let account: String?
    let added: Moment
    let left: Moment?
    let placements: [Placement]
  }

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

  /// An entry for each person at each site, with the devices on which they are enrolled.
  func people(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: ["left", "unenrolled", "pending"])
    let page: Page<Person> = try database.snapshot { store in
      let sites: [String: String] = try Self.siteNames(for: search, in: store)
      // A site's reports are read only once somebody of it is looked at.
      var read: [String: [String: [Placement]]] = [:]
      func placements(of person: PersonRecord) throws -> [Placement] {
        if read[person.site] == nil, let site = try store.sites.find(id: person.site) {
          read[site.id] = try EnrollmentAdministration.placements(at: site, in: store)
        }
        return read[person.site]?[person.id] ?? []
      }
      func isWanted(_ person: PersonRecord) throws -> Bool {
        guard sites[person.site] != nil,
          try search.device.isEmpty || placements(of: person).contains(where: { $0.device == search.device })
        else { return false }
        return switch search.filter {
        case "left": person.left != nil
        case "pending": try placements(of: person).contains(where: \.pending)
        case "unenrolled":
          try person.left == nil
            && !placements(of: person).contains { !$0.revoked && ($0.pin || $0.fingers > 0) }
        default: person.left == nil
        }
      }
      let people: [PersonRecord] = try store.roster.people().filter(isWanted).sorted {
        $0.fullName < $1.fullName
      }
      return try Self.page(of: people, matching: search, id: \.id) {
        [$0.fullName.description, $0.number?.description, sites[$0.site], $0.role.rawValue, $0.account]
      }.map {
        try Person(
          id: $0.id, name: $0.fullName, number: $0.number, site: $0.site, siteName: sites[$0.site],
          role: $0.role,
          account: $0.account, added: $0.added, left: $0.left, placements: placements(of: $0))
      }
    }
    return try .ok("People.", page)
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

  /// Each entry has an `id`, and its members `names` are searched.
  private static func page(of all: [Members], matching search: Search, in names: [String]) -> Page<Members> {
    page(
      of: all, matching: search, id: { $0["id"] ?? nil }, texts: { entry in names.map { entry[$0] ?? nil } })
  }

  /// For a list that is short enough to read whole.
  private static func page<Item>(
    of all: [Item], matching search: Search, id: (Item) -> String?, texts: (Item) -> [String?]
  ) -> Page<Item> {
    let text: String = search.text.lowercased()
    let found: [Item] = all.filter { item in
      text.isEmpty || texts(item).contains { $0?.lowercased().firstRange(of: text) != nil }
    }
    let rest: ArraySlice<Item> =
      search.after.isEmpty ? found[...] : found.drop { id($0) != search.after }.dropFirst()
    let items = Array(rest.prefix(search.limit))
    return Page(
      items: items, next: rest.count > items.count ? items.last.flatMap(id) : nil, total: Int64(found.count))
  }
}
