import Arguments
import ThumblatchAPI
import ThumblatchModel

private let unixUser: Positional = .required("USER", "The Unix user, by name or number.")

/// Who may use a finger for sudo, login and screen lockers.
let pamCommands: [Subcommand] = [
  Subcommand(
    "pam map", "Let an operator's fingers authenticate a Unix user.",
    details: "It needs root, and covers the fingers that the operator has now. "
      + "Once another is enrolled, the user must be mapped again.",
    example: "thumblatch pam map ana ana", positionals: [unixUser, .required("OPERATOR", "The operator.")],
    options: [.flag("allow-remote", "A touch at the device may also authenticate a remote login.")]
  ) { run in
    let mapped: MappedUser = try run.call(
      MapUnixUser(
        user: run.values.required("USER"), operator: run.values.required("OPERATOR"),
        allowRemote: run.flag("allow-remote")))
    try run.output.result(
      mapped,
      saying: "These fingers of \(mapped.operator) authenticate the Unix user \(mapped.user): "
        + "\(mapped.fingers.listed).")
  },
  Subcommand(
    "pam unmap", "Stop fingers from authenticating a Unix user.", example: "thumblatch pam unmap ana",
    positionals: [unixUser]
  ) { run in
    let user: String = try run.values.required("USER")
    try run.output.result(run.call(UnmapUnixUser(user: user)), saying: "Unmapped \(user).")
  },
  Subcommand("pam list", "List the mapped Unix users.", example: "thumblatch pam list") { run in
    let list: MappedUserList = try run.call(ListUnixUsers())
    let rows: [[String]] = list.users.map {
      [
        $0.user, $0.operator, $0.fingers.listed, $0.allowRemote ? "allowed" : "refused",
        $0.suspended ? "suspended by a new finger" : "ready",
      ]
    }
    let heading: [[String]] = rows.isEmpty ? [] : [["USER", "OPERATOR", "FINGERS", "REMOTE", "STATE"]]
    try run.output.result(list, lines: table(heading + rows))
    if rows.isEmpty { run.output.say("There are none.") }
  },
]
