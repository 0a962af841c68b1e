import BackendWire
import HTTPServer
import ThumblatchModel

/// What the page shows of the roster, of join codes and of who did what.
struct ListViews: Sendable {
  private typealias Members = [String: String?]

  let database: BackendDatabase

  func people(_ call: Call) throws -> Response {
    let search = try Search(call, filters: ["left"])
    let people: [PersonRecord] = try RosterAdministration(database).roster().people.filter {
      ($0.left != nil) == (search.filter == "left")
    }
    let entries: [Members] = people.sorted {
      $0.name.description.lowercased() < $1.name.description.lowercased()
    }.map {
      [
        "id": $0.id, "name": $0.name.description, "role": $0.role.rawValue, "account": $0.account,
        "added": $0.added.timestamp, "left": $0.left?.timestamp,
      ]
    }
    return try .ok("People.", Self.page(of: entries, matching: search, in: ["name", "role", "account"]))
  }

  func joinCodes(_ call: Call) throws -> Response {
    let search = try Search(call, filters: JoinCodeRecord.State.allCases.map(\.rawValue))
    let entries: [Members] = try JoinCodeAdministration(database).joinCodes().reversed()
      .filter { search.filter.isEmpty || $0.state.rawValue == search.filter }.map {
        [
          "id": $0.id, "name": $0.name, "state": $0.state.rawValue, "created": $0.created.timestamp,
          "expires": $0.expires.timestamp, "device": $0.device,
        ]
      }
    return try .ok("Join codes.", Self.page(of: entries, matching: search, in: ["id", "name", "device"]))
  }

  func activity(_ call: Call) throws -> Response {
    let search = try Search(call)
    let page: Page<Members> = try database.snapshot { store in
      try store.searches.adminActions(matching: search).map { action in
        let device: DeviceRecord? = try store.devices.find(id: action.subject)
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
