import StaffFile
import ThumblatchModel

/// What an import does, or would do.
public struct ImportOutcome: Sendable {
  public struct Step: Sendable {
    public enum Kind: String, Keyword {
      case added, changed, moved
      /// They leave a site and go to no other in its place.
      case retired
    }

    public let kind: Kind
    public let name: OperatorName
    /// If the file gives them another.
    public let formerName: OperatorName?
    public let number: StaffNumber?
    /// By the site's id, after the import.
    public let roles: [String: Role]
    /// The ids of the sites that they leave.
    public let leaves: [String]
  }

  public fileprivate(set) var steps: [Step] = []
  /// How many people in the file were on the rosters as it has them.
  public fileprivate(set) var unchanged: Int = 0
  /// The ids of the sites that the file names.
  public fileprivate(set) var sites: Set<String> = []

  public var retired: [Step] { steps.filter { $0.kind == .retired } }
  public var renamed: [Step] { steps.filter { $0.formerName != nil } }
}

/// Makes the rosters of the sites that a file names agree with it. It leaves every other site's people there.
struct RosterImport {
  /// One person's rows.
  private struct Entry {
    let first: StaffList.Person
    var roles: [String: Role] = [:]
  }

  private var editor: RosterEditor
  private var faults: [StaffList.Fault]
  private var outcome: ImportOutcome = ImportOutcome()

  /// Call it in `BackendDatabase.pushing`. `site` is for the rows that name none.
  static func run(_ list: StaffList, site: String?, in store: Store, at now: Moment) throws -> ImportOutcome {
    var run = RosterImport(editor: try RosterEditor(store, at: now), faults: list.faults)
    let entries: [Entry] = try run.entries(of: list, site: site, in: store, at: now)
    try run.follow(entries)
    guard run.faults.isEmpty else {
      let sentences: [String] = run.faults.sorted { $0.row < $1.row }.map { "Row \($0.row): \($0.message)" }
      throw ThumblatchError(.invalidRequest, (["Nobody was imported."] + sentences).joined(separator: " "))
    }
    try run.editor.checkLimits()
    return run.outcome
  }

  private mutating func entries(of list: StaffList, site: String?, in store: Store, at now: Moment) throws
    -> [Entry]
  {
    // By the name in the file. An unknown site is a fault only in its first row.
    var ids: [String?: String?] = [:]
    if site != nil || list.people.allSatisfy({ $0.site == nil }) {
      ids[nil] = try store.site(named: site, at: now).id
    }
    var (entries, places): ([Entry], [AnyHashable: Int]) = ([], [:])
    for person in list.people {
      if ids[person.site] == nil {
        let id: String? = try noting(faultIn: person.row) { _ in
          try store.site(named: person.site, at: now).id
        }
        ids.updateValue(id, forKey: person.site)
      }
      guard let id = ids[person.site] ?? nil else { continue }
      let key: AnyHashable = person.number.map(AnyHashable.init) ?? AnyHashable(person.name)
      let place: Int = places[key] ?? entries.count
      if place == entries.count { entries.append(Entry(first: person)) }
      places[key] = place
      if entries[place].roles.updateValue(person.role, forKey: id) != nil {
        faults.append(
          StaffList.Fault(row: person.row, message: "An earlier row has this person at this site too."))
      }
      outcome.sites.insert(id)
    }
    return entries
  }

  private mutating func follow(_ entries: [Entry]) throws {
    let namesakes: [OperatorName: [Entry]] = Dictionary(grouping: entries, by: \.first.name)
    var (wanted, met): ([(entry: Entry, known: Employee?)], Set<String>) = ([], [])
    for entry in entries {
      try noting(faultIn: entry.first.row) { run in
        let known: Employee? = try run.employee(
          for: entry, hasNamesake: namesakes[entry.first.name]?.count != 1)
        if let known, !met.insert(known.id).inserted {
          throw ThumblatchError(.invalidRequest, "An earlier row stands for \(known.label) too.")
        }
        wanted.append((entry, known))
      }
    }
    // First, since it frees names for newcomers.
    for absent in editor.employees.all.sorted(by: { $0.name < $1.name }) where !met.contains(absent.id) {
      guard absent.roles.keys.contains(where: outcome.sites.contains) else { continue }
      try save(absent, whoWas: absent, roles: [:])
    }
    for (entry, known) in wanted {
      // Saving a namesake may have noted their account since they were looked up.
      var employee: Employee =
        known.flatMap { editor.employees[$0.id] } ?? Employee(id: newID(), name: entry.first.name)
      employee.name = entry.first.name
      if let number = entry.first.number, number != employee.number { employee.number = number }
      try noting(faultIn: entry.first.row) { try $0.save(employee, whoWas: known, roles: entry.roles) }
    }
  }

  /// The one who has the entry's number, or else the one of its name. Nil for a newcomer.
  private func employee(for entry: Entry, hasNamesake: Bool) throws -> Employee? {
    let namesakes: [Employee] = editor.employees.named(entry.first.name)
    let unnumbered: Employee? = namesakes.first { $0.number == nil }
    if let number = entry.first.number {
      if let holder = editor.employees.numbered(number) {
        guard holder.name == entry.first.name || holder.roles.keys.contains(where: outcome.sites.contains)
        else {
          throw ThumblatchError(
            .invalidRequest,
            "The staff number \(number) stands for \(holder.label), who works at none of the file's sites. "
              + "If this is the same person, rename them with \"roster set --name\".")
        }
        return holder
      }
      guard let unnumbered else { return nil }
      guard !hasNamesake, unnumbered.roles.keys.contains(where: outcome.sites.contains) else {
        throw ThumblatchError(
          .invalidRequest,
          "This may or may not be the \(unnumbered.label) who is on the roster without a staff number. "
            + "Give that one theirs with \"roster set --number\".")
      }
      return unnumbered
    }
    let here: [Employee] = namesakes.filter { $0.roles.keys.contains { entry.roles[$0] != nil } }
    if here.count == 1 { return here[0] }
    guard let numbered = namesakes.first(where: { $0.number != nil }) else { return unnumbered }
    throw ThumblatchError(
      .invalidRequest, "This may or may not be \(numbered.label). Give the row a staff number.")
  }

  /// `roles` take the place of those that the employee has at the file's sites.
  private mutating func save(_ draft: Employee, whoWas before: Employee?, roles: [String: Role]) throws {
    var employee: Employee = draft
    employee.roles = draft.roles.filter { !outcome.sites.contains($0.key) }.merging(roles) { $1 }
    guard try !editor.save(employee).isEmpty else {
      outcome.unchanged += 1
      return
    }
    let leaves: [String] = draft.roles.keys.filter { employee.roles[$0] == nil }.sorted()
    let arrives: Bool = roles.keys.contains { draft.roles[$0] == nil }
    let kind: ImportOutcome.Step.Kind =
      arrives ? (leaves.isEmpty ? .added : .moved) : (leaves.isEmpty ? .changed : .retired)
    outcome.steps.append(
      ImportOutcome.Step(
        kind: kind, name: employee.name, formerName: before?.name == employee.name ? nil : before?.name,
        number: employee.number, roles: employee.roles, leaves: leaves))
  }

  /// Runs `step`. If it refuses the row, that is noted and the import goes on, to find the other faults.
  @discardableResult
  private mutating func noting<Value>(faultIn row: Int, _ step: (inout RosterImport) throws -> Value) throws
    -> Value?
  {
    do {
      return try step(&self)
    } catch let error as ThumblatchError
      where [.invalidRequest, .alreadyExists, .notFound].contains(error.code)
    {
      faults.append(StaffList.Fault(row: row, message: error.message))
      return nil
    }
  }
}
