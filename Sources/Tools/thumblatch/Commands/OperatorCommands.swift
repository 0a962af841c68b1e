import Arguments
import ThumblatchAPI
import ThumblatchModel

private let who: Positional = .required("NAME", "The operator.")

extension Option {
  static let newPIN: Option = .value(
    "new-pin-file", "FILE", "The new PIN; - is standard input. Without it, it is typed at the terminal.")
}

extension [Option] {
  /// The two ways to change an operator whose own proof would keep some of their items.
  static let approval: [Option] = [
    .flag("ask-operator", "Ask for the operator's own proof, which keeps some items: see operator preview."),
    .flag("reset", "Go on without their proof, and destroy all their items."),
  ]
}

let operatorCommands: [Subcommand] = singleCommands + importCommands

private let singleCommands: [Subcommand] = [
  Subcommand(
    "operator add", "Add an operator.", example: "thumblatch operator add ana --role manager",
    positionals: [who],
    options: [
      .value("role", "ROLE", "\(Role.choices). Default: operator."), .newPIN,
      .flag("temporary", "The PIN must be replaced before its owner can unlock."),
    ] + .prompt
  ) { run in
    let name: String = try run.values.required("NAME")
    try run.change(
      AddOperator(
        name: name, role: run.values.keyword("role"), newPin: run.newPIN(for: name),
        temporary: run.flag("temporary"))
    ) { "Added \($0.name) as \($0.role.rawValue)." }
  },
  Subcommand("operator list", "List the operators.", example: "thumblatch operator list") { run in
    let list: OperatorList = try run.call(ListOperators())
    let hasNumbers: Bool = list.operators.contains { $0.number != nil }
    let headings: [String] =
      ["NAME"] + (hasNumbers ? ["NUMBER"] : []) + ["ROLE", "FINGERS", "PIN", "FINGER LOCKOUT", "PIN LOCKOUT"]
    let rows: [[String]] = list.operators.map {
      [$0.name] + (hasNumbers ? [$0.number ?? "-"] : []) + [
        $0.role.rawValue, $0.fingers.listed + ($0.fingerUnlock == false ? " (off)" : ""),
        $0.pinMissing == true ? "none" : $0.pinChangeRequired ? "temporary" : "set",
        $0.fingerLockout.summary, $0.pinLockout.summary,
      ]
    }
    try run.output.result(
      list, lines: table([headings] + rows))
  },
  Subcommand(
    "operator remove", "Remove an operator with their fingers and items.",
    example: "thumblatch operator remove ana", positionals: [who], options: .prompt
  ) { run in
    try run.change(RemoveOperator(name: run.values.required("NAME"))) { "Removed \($0.name)." }
  },
  Subcommand(
    "operator set-pin", "Change your own PIN, or reset another's to a temporary one.",
    example: "thumblatch operator set-pin ana --new-pin-file new.pin --pin-file old.pin", positionals: [who],
    options: [.newPIN] + .approval + .prompt
  ) { run in
    let name: String = try run.values.required("NAME")
    try run.change(
      SetPin(
        name: name, newPin: run.newPIN(for: name), askOperator: run.flag("ask-operator"),
        reset: run.flag("reset"))
    ) { "\($0.name) has a new \($0.pinChangeRequired ? "temporary " : "")PIN." }
  },
  Subcommand(
    "operator set-role", "Change an operator's role.", example: "thumblatch operator set-role ana manager",
    positionals: [who, .required("ROLE", "\(Role.choices).")], options: .prompt
  ) { run in
    try run.change(
      SetRole(name: run.values.required("NAME"), role: Role(parsing: run.values.required("ROLE"), as: "role"))
    ) { "The role of \($0.name) is now \($0.role.rawValue)." }
  },
  Subcommand(
    "operator rename", "Change an operator's name. They keep their PIN, fingers and items.",
    example: "thumblatch operator rename ana \"Ana Lima\"",
    positionals: [who, .required("NEW", "Their new name.")], options: .prompt
  ) { run in
    try run.change(RenameOperator(name: run.values.required("NAME"), newName: run.values.required("NEW"))) {
      "Their name is now \($0.name)."
    }
  },
  Subcommand(
    "operator unblock", "Clear an operator's misses and waits.", example: "thumblatch operator unblock ana",
    positionals: [who], options: .prompt
  ) { run in
    try run.change(UnblockOperator(name: run.values.required("NAME"))) { "Unblocked \($0.name)." }
  },
]

extension Invocation {
  /// Changes an operator, and says what that cost them.
  func change<Call: PromptingMethod>(_ method: Call, saying news: (OperatorChange) -> String) throws
  where Call.Reply == OperatorChange {
    let change: OperatorChange = try prompt(method)
    try output.result(change, saying: news(change))
    if change.itemsDestroyed > 0 {
      output.say("That destroyed \(change.itemsDestroyed) of their secrets, keys and logins.")
    }
  }
}
