import Arguments
import BackendServer
import StaffFile
import ThumblatchModel

func importPeople(_ values: Values, _ output: Output) throws {
  struct Report: Encodable {
    let dryRun: Bool
    let changes: [StepEntry]
    let unchanged: Int
    let sites: [String]
  }
  let (list, isDryRun): (StaffList, Bool) = (try staffList(values), values.has("dry-run"))
  let mostRetired: Int = try values["retire"] == "0" ? 0 : values.count("retire") ?? 0
  let mostRenamed: Int = try values["rename"] == "0" ? 0 : values.count("rename") ?? 0
  let needsSite: Bool = values.has("site") || list.people.contains { $0.site != nil }
  let database: BackendDatabase = try needsSite ? values.database() : values.databaseOrNew()
  let outcome: ImportOutcome = try RosterAdministration(database).importPeople(
    list, site: values["site"], mostRetired: mostRetired, mostRenamed: mostRenamed, isDryRun: isDryRun)
  let names = try SiteNames(database)
  let report = Report(
    dryRun: isDryRun, changes: outcome.steps.map { StepEntry($0, names) }, unchanged: outcome.unchanged,
    sites: outcome.sites.map { names[$0] }.sorted())
  let counts: [String] = ImportOutcome.Step.Kind.allCases.map { kind in
    "\(outcome.steps.count { $0.kind == kind }) \(kind.rawValue)"
  }
  let lines: [String?] = [
    report.changes.isEmpty
      ? nil : table(["CHANGE", "NAME", "NUMBER", "WORKS AT", "LEAVES"], report.changes.map(\.row)),
    "\(counts.joined(separator: ", ")) and \(outcome.unchanged) unchanged, at \(counted(report.sites.count, "site")).",
    isDryRun ? "This was a dry run, so nothing was stored." : nil,
    outcome.retired.count > mostRetired ? "The import needs --retire \(outcome.retired.count)." : nil,
    outcome.renamed.count > mostRenamed ? "The import needs --rename \(outcome.renamed.count)." : nil,
  ]
  try output.result(report, text: lines.compactMap { $0 }.joined(separator: "\n"))
}

private func staffList(_ values: Values) throws -> StaffList {
  let file: Bytes = try Input.bytes(from: values.required("FILE"), as: "roster", limit: 8 * Limits.dataBytes)
  return try StaffList(
    parsing: values["encoding"].map { try StaffList.converting(file, from: $0) } ?? file,
    with: [.number, .site])
}

private struct StepEntry: Encodable {
  let change: ImportOutcome.Step.Kind
  let name: OperatorName
  let formerName: OperatorName?
  let number: StaffNumber?
  /// By the site's name.
  let roles: [String: Role]
  let leaves: [String]

  init(_ step: ImportOutcome.Step, _ sites: SiteNames) {
    (change, name, formerName, number) = (step.kind, step.name, step.formerName, step.number)
    roles = step.roles.reduce(into: [:]) { $0[sites[$1.key]] = $1.value }
    leaves = step.leaves.map { sites[$0] }.sorted()
  }

  var row: [String] {
    let places: [String] = roles.map { "\($0.key)=\($0.value.rawValue)" }.sorted()
    let cells: [String] = [
      change.rawValue, name.description + (formerName.map { ", who was \($0)" } ?? ""),
      number?.description ?? "",
      places.joined(separator: ", "), leaves.joined(separator: ", "),
    ]
    return cells.map { $0.isEmpty ? "-" : $0 }
  }
}
