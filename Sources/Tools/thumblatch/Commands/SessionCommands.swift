import Arguments
import ThumblatchAPI
import ThumblatchModel

private let promptID: Positional = .required("ID", "The prompt's id, from its event or from status.")

let sessionCommands: [Subcommand] = [
  Subcommand(
    "unlock", "Unlock the device, or switch its operator.", example: "thumblatch unlock ana",
    positionals: [.optional("NAME", "The operator. Without it, everyone's fingers are searched.")],
    options: [
      .value("reason", "TEXT", "Shown in the prompt."),
      .flag("standby", "Wait for whoever walks up, with no timeout, and give way to other prompts."),
    ] + .prompt
  ) { run in
    let (name, reason): (String?, String?) = (run.values["NAME"], run.values["reason"])
    let proof: Proved = try run.prompt(
      Unlock(name: name, reason: reason, standby: run.flag("standby")),
      orByPIN: Unlock(name: name, reason: reason))
    try run.output.result(proof, saying: "Unlocked for \(proof.operator), \(proof.method.phrase).")
  },
  Subcommand("lock", "Lock the device and cancel the open prompt.", example: "thumblatch lock") { run in
    try run.output.result(run.call(Lock()), saying: "Locked.")
  },
  Subcommand(
    "verify", "Ask for a fresh proof for one action or screen.",
    example: "thumblatch verify --reason \"Void receipt 1041\" --role manager",
    options: [
      .value("reason", "TEXT", "What the proof is for. Shown in the prompt.", required: true),
      .value("role", "ROLE", "Ask any holder of this role: \(Role.choices)."),
      .value("name", "NAME", "Which holder of the role. Needed with --pin-file."),
      .value("proof", "PROOF", "finger, pin, finger-and-pin or finger-or-pin (the default)."),
    ] + .prompt
  ) { run in
    let proof: Proved = try run.prompt(
      Verify(
        reason: run.values.required("reason"), role: run.values.keyword("role"), name: run.values["name"],
        proof: run.values.keyword("proof")))
    try run.output.result(proof, saying: "Verified \(proof.operator), \(proof.method.phrase).")
  },
  Subcommand(
    "prompt pin", "Answer the open prompt with a PIN.",
    example: "pinpad | thumblatch prompt pin 7f3a9c ana --pin-file -",
    positionals: [promptID, .required("NAME", "Whose PIN it is.")],
    options: [
      .value("pin-file", "FILE", "The PIN; - is standard input. Without it, it is typed at the terminal.")
    ]
  ) { run in
    let proof: Proved = try run.call(
      AnswerPrompt(
        id: run.values.required("ID"), name: run.values.required("NAME"),
        pin: run.secret("pin-file", as: "PIN").text))
    try run.output.result(proof, saying: "The PIN of \(proof.operator) is right.")
  },
  Subcommand(
    "prompt cancel", "End the open prompt.", example: "thumblatch prompt cancel 7f3a9c",
    positionals: [promptID]
  ) { run in
    try run.output.result(run.call(CancelPrompt(id: run.values.required("ID"))), saying: "Cancelled.")
  },
  Subcommand(
    "activity", "Restart the idle timer, and have standby arm the reader fully.",
    example: "thumblatch activity"
  ) { run in
    try run.output.result(run.call(Activity()), lines: [])
  },
  Subcommand("background", "Start the background timer.", example: "thumblatch background") { run in
    try run.output.result(run.call(Background()), lines: [])
  },
  Subcommand(
    "foreground", "Stop the background timer and restart the idle timer.", example: "thumblatch foreground"
  ) { run in
    try run.output.result(run.call(Foreground()), lines: [])
  },
]
