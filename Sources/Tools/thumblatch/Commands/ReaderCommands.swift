import Arguments
import ThumblatchAPI

let readerCommands: [Subcommand] = [
  Subcommand(
    "reader prune", "Remove the prints on the reader's chip that are no operator's.",
    details: "They may be another program's, such as fprintd's. It needs a technician's session.",
    example: "thumblatch reader prune", options: .prompt
  ) { run in
    let report: PruneReport = try run.prompt(PruneReader())
    try run.output.result(
      report,
      saying: "Removed \(report.removed.map { counted($0, "print") } ?? "every print") from the reader.")
  }
]

extension OperatorInfo {
  /// Such as "left-thumb (damaged in the vault)".
  var staleFingers: String? {
    needsEnrollment.map {
      $0.map { "\($0.finger.rawValue) (\($0.reason.explanation))" }.joined(separator: ", ")
    }
  }
}
