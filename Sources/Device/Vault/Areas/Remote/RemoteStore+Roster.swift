import Audit
import BackendWire
import Cryptography
import Gatekeeper
import Posix
import ThumblatchModel

/// Joining a fleet, and following its roster.
extension RemoteStore {
  /// Pins the key of the fleet that has admitted the device `deviceID`, in place of any other's.
  public func join(
    _ grant: consuming Grant, fleet: String, key: PublicKey, at backend: String, as deviceID: String
  )
    throws(ThumblatchError)
  {
    let terms: Terms = try vault.accept(grant)
    guard terms.deed == .maintain(.join) else { throw .wrongGrant }
    try vault.commit { draft, _ in
      guard draft.catalog.deviceID == deviceID else { throw ThumblatchError.changedUnderneath }
      var link: BackendLink = draft.catalog.link(to: backend)
      link.isRegistered = true
      if link.fleet?.key != key { link.fleet = FleetLink(key: key) }
      for other in draft.device.links.keys { draft.device.links[other]?.fleet = nil }
      draft.device.links[backend] = link
      draft.revokes = true
      draft.note(.joined, under: terms) { $0.detail = "fleet \(fleet) at \(backend)" }
    }
  }

  /// Whether the device is in this fleet under another name for its backend.
  public nonisolated func hasJoined(fleet: String, besides backend: String) throws(ThumblatchError) -> Bool {
    try catalog().device.links.contains { $0.key != backend && $0.value.fleet?.key.fleetID == fleet }
  }

  /// The changes that came with the last roster and are newer than those `offered` now, oldest first.
  public func rosterChanges(of backend: String, lackingIn offered: [DeviceAPI.RosterChange])
    throws(ThumblatchError) -> [DeviceAPI.RosterChange]
  {
    try vault.withStore { store in
      guard let row = store.catalog.link(to: backend).fleet?.changes else { return [] }
      let kept: [DeviceAPI.RosterChange]
      do {
        kept = try JSON.decode(from: store.row(row, about: Self.changesContext, called: "The roster"))
      } catch let error as ThumblatchError where error.code == .vaultUnavailable {
        // A damaged copy must not keep the device from its next roster, which replaces it.
        return []
      }
      let versions: [String: Int64] = Dictionary(
        offered.map { ($0.person, $0.version) }, uniquingKeysWith: max)
      return kept.filter { $0.version > versions[$0.person] ?? 0 }
    }
  }

  private nonisolated static let changesContext: [String] = ["roster changes"]

  /// Applies a roster, and keeps its changes, in one commit. False if the device has this version already.
  public func applyRoster(_ grant: consuming Grant, keeping changes: [DeviceAPI.RosterChange])
    throws(ThumblatchError) -> Bool
  {
    let terms: Terms = try vault.accept(grant)
    guard case .obey(.roster(let staffing)) = terms.deed,
      let fleet = try catalog().link(to: staffing.backend).fleet, fleet.key.x963 == staffing.signer
    else { throw .wrongGrant }
    if let applied = fleet.roster, staffing.version <= applied {
      guard staffing.version < applied else { return false }
      throw ThumblatchError(
        .serverError,
        "The roster has version \(staffing.version), which is older than this device's \(applied).")
    }
    try vault.commit { draft, _ in
      var follower = RosterFollower(draft: draft, terms: terms)
      follower.draft.log.append(
        AuditRecord(.roster) { $0.detail = "version \(staffing.version) of \(staffing.backend)" })
      try follower.removeLeavers(of: staffing, after: fleet.roster)
      try follower.follow(staffing.people.filter { $0.left == nil })
      draft = follower.draft
      draft.device.links[staffing.backend]?.fleet?.roster = staffing.version
      let row: RowKey? =
        try changes.isEmpty ? nil : draft.addRow(JSON.encode(changes), about: Self.changesContext)
      draft.device.links[staffing.backend]?.fleet?.changes = row
    }
    return true
  }
}

/// Makes the operators agree with a roster. Unlike a technician, it may leave the device without one.
private struct RosterFollower {
  var draft: Draft
  let terms: Terms

  mutating func removeLeavers(of staffing: Staffing, after applied: Int64?) throws {
    let leavers: [Staffing.Person] = staffing.people.filter { $0.left != nil }
    let (known, gone) = (Set(staffing.people.map(\.id)), Set(leavers.map(\.id)))
    // A leaver's name counts only once, or nobody of that name could be added here again. On joining, it
    // does not count where someone who works in the fleet now has it.
    var names = Set(leavers.filter { ($0.left ?? 0) > (applied ?? 0) }.map(\.name))
    if applied == nil { names.subtract(staffing.people.filter { $0.left == nil }.map(\.name)) }
    for (id, stored) in draft.catalog.operators.sorted(by: { $0.key < $1.key }) {
      let person: String? = stored.person.flatMap { known.contains($0) ? $0 : nil }
      // Someone whom this roster has never heard of is a local operator from now on.
      if person != stored.person { draft[id]?.person = nil }
      guard person.map(gone.contains) ?? names.contains(stored.name) else { continue }
      try edit(id, .remove(id))
    }
  }

  mutating func follow(_ people: [Staffing.Person]) throws {
    var operators: [String: OperatorID] = draft.catalog.operators.reduce(into: [:]) { found, entry in
      if let person = entry.value.person { found[person] = entry.key }
    }
    // First, since it frees names for newcomers.
    rename(people.compactMap { person in operators[person.id].map { ($0, person.name) } })
    let named: [OperatorName: OperatorID] = Dictionary(
      draft.catalog.operators.map { ($0.value.name, $0.key) }, uniquingKeysWith: { first, _ in first })
    for person in people {
      if operators[person.id] == nil { operators[person.id] = admit(person, namesake: named[person.name]) }
      guard let id = operators[person.id], draft[id]?.role != person.role else { continue }
      try edit(id, .setRole(id, person.role))
    }
  }

  /// Whoever would get another operator's name keeps their own. Two people can swap.
  private mutating func rename(_ wanted: [(id: OperatorID, name: OperatorName)]) {
    var moving = wanted.filter { draft[$0.id]?.name.description != $0.name.description }
    while !moving.isEmpty {
      let ids = Set(moving.map(\.id))
      let taken = Set(draft.catalog.operators.filter { !ids.contains($0.key) }.map(\.value.name))
      guard moving.contains(where: { taken.contains($0.name) }) else { break }
      moving.removeAll { taken.contains($0.name) }
    }
    for (id, name) in moving {
      draft[id]?.name = name
      note(.renamed, of: id)
    }
  }

  /// A local operator of the same name is taken for them, and keeps everything.
  private mutating func admit(_ person: Staffing.Person, namesake: OperatorID?) -> OperatorID? {
    let id: OperatorID = namesake ?? .random()
    guard draft[id]?.person == nil, namesake != nil || draft.catalog.operators.count < Limits.operators else {
      Log.warning(
        "the roster's person \(person.id) was not added: their name is taken, or the device is full")
      return nil
    }
    if namesake == nil {
      draft[id] = StoredOperator(name: person.name, role: person.role, pin: .unset, mustChangePIN: false)
      note(.operatorAdded, of: id, person.role.rawValue)
    }
    draft[id]?.person = person.id
    draft[id]?.name = person.name
    note(.rostered, of: id, person.id)
    return id
  }

  /// The log must not put it down to whoever happens to be at the device.
  private mutating func edit(_ id: OperatorID, _ change: Change) throws {
    let earlier: Int = draft.log.count
    var editor = OperatorEditor(draft: draft, id: id, terms: terms)
    try editor.apply(change, .none)
    draft = editor.draft
    for index in draft.log.indices.dropFirst(earlier) {
      (draft.log[index].operator, draft.log[index].user) = (nil, nil)
    }
  }

  private mutating func note(_ event: AuditRecord.Event, of id: OperatorID, _ detail: String? = nil) {
    draft.log.append(AuditRecord(event) { ($0.subject, $0.detail) = (id.rawValue, detail) })
  }
}
