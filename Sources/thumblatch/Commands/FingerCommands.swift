import Arguments
import ThumblatchAPI
import ThumblatchModel

private let fingers: String = "left- or right-, then thumb, index, middle, ring or little."

let fingerCommands: [Subcommand] = [
  Subcommand(
    "enroll", "Add a finger to an operator.",
    details: "This destroys the operator's current-set secrets, keys and logins.",
    example: "thumblatch enroll ana right-index --consent",
    positionals: [.required("NAME", "The operator."), .required("FINGER", fingers)],
    options: [.flag("consent", "The operator has agreed. Without it, they are asked at the terminal.")]
      + .approval + .prompt
  ) { run in
    let name: String = try run.values.required("NAME")
    let finger = try Finger(parsing: run.values.required("FINGER"), as: "finger")
    guard try run.hasConsent(of: name) else {
      throw ThumblatchError(.cancelled, "No consent was given, so nothing was enrolled. The PIN still works.")
    }
    try run.change(
      Enroll(
        name: name, finger: finger, consent: true, askOperator: run.flag("ask-operator"),
        reset: run.flag("reset"))
    ) {
      "Enrolled. The fingers of \($0.name): \($0.fingers.listed)."
        + ($0.fingerUnlock == false ? " They are switched off: see finger-unlock on." : "")
    }
  },
  Subcommand(
    "unenroll", "Remove one of an operator's fingers, or all.",
    details: "This destroys the operator's current-set secrets, keys and logins.",
    example: "thumblatch unenroll ana right-index",
    positionals: [.required("NAME", "The operator."), .optional("FINGER", "\(fingers) Default: all.")],
    options: .approval + .prompt
  ) { run in
    try run.change(
      Unenroll(
        name: run.values.required("NAME"), finger: run.values.keyword("FINGER"),
        askOperator: run.flag("ask-operator"), reset: run.flag("reset"))
    ) { "Removed. The fingers of \($0.name): \($0.fingers.listed)." }
  },
]

extension Invocation {
  /// Takes --consent for an answer, and otherwise shows the text and asks.
  func hasConsent(of name: String) throws -> Bool {
    if values.has("consent") { return true }
    guard let terminal else {
      throw ThumblatchError(
        .invalidRequest,
        "Storing a fingerprint needs its owner's consent. Add --consent once \(name.quoted) has agreed.")
    }
    try call(GetConsentText()).lines.forEach(output.say)
    return ["y", "yes"].contains(try terminal.ask("Does \(name) agree? [y/N] ").trimmed.lowercased())
  }
}
