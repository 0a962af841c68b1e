import Arguments
import ThumblatchAPI
import ThumblatchModel

extension [Option] {
  static func joining(required: Bool) -> [Option] {
    [
      .value(
        "join-file", "FILE", "A join code from the fleet's backend; - is standard input.", required: required),
      .value("backend", "NAME", "The fleet's backend, where several have orders = yes."),
    ]
  }
}

let fleetCommands: [Subcommand] = [
  Subcommand(
    "join", "Join a fleet with a one-time code, and follow its roster.",
    details: "Run it as root or as the agent's user. If it fails, the same code can be tried again.",
    example: "thumblatch join --join-file till-7.join", options: .joining(required: true)
  ) { run in
    let fleet: FleetInfo = try run.call(Join(joinCode: run.joinCode() ?? "", backend: run.values["backend"]))
    try run.output.result(fleet, saying: fleet.welcome)
  }
]

extension Invocation {
  /// Nil without `--join-file`.
  func joinCode() throws -> String? {
    guard let path = values["join-file"] else {
      guard values.has("backend") else { return nil }
      throw ThumblatchError(.invalidRequest, "--backend says where to join, and needs --join-file.")
    }
    let text: String = try Input.text(from: path, as: "join code", limit: 4096).trimmed
    guard !text.isEmpty else {
      throw ThumblatchError(.invalidRequest, "The join code in \(path.quoted) is empty.")
    }
    return text
  }
}

extension FleetInfo {
  var welcome: String { (["Joined the fleet \(place)."] + warnings).joined(separator: " ") }

  var summary: String {
    ([place, roster.map { "roster \($0)" } ?? "no roster yet"] + warnings).joined(
      separator: "; ")
  }

  private var place: String { "\(id) at \(backend)" + (site.map { ", site \($0.quoted)" } ?? "") }

  private var warnings: [String] {
    [
      problem,
      passedOver.map { "This device could not take \($0) of the roster's people. See: thumblatch doctor" },
      technicians == 0 ? "No technician can get in. Add one with: thumblatch recover NAME" : nil,
    ].compactMap { $0 }
  }
}
