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
    "verify", "Ask for a fresh proof. With --action, print it as a signed token.",
    details: "The token is a JSON Web Token, which the keys from \"thumblatch jwks\" check.",
    example:
      "thumblatch verify --action void --amount 12.50 --currency EUR --field order=1041 --role manager",
    options: [
      .value("reason", "TEXT", "What a proof without --action is for. Shown in the prompt."),
      .value(
        "action", "NAME", "What is approved, such as void. It is shown and signed, as are the next six."),
      .value("amount", "AMOUNT", "In major units, such as 12.50."),
      .value("currency", "CODE", "The amount's ISO 4217 code, such as EUR."),
      .repeated("field", "KEY=VALUE", "A detail. May be repeated."),
      .value("nonce", "NONCE", "A value from the service, which shows it that the token is fresh."),
      .value("audience", "URL", "The service that the token is for."),
      .value("id", "ID", "Your name for the approval. A repeat with the same values gives the same token."),
      .value("role", "ROLE", "Ask any holder of this role: \(Role.choices)."),
      .value("name", "NAME", "Which holder of the role. Needed with --pin-file."),
      .value("proof", "PROOF", "finger, pin, finger-and-pin or finger-or-pin (the default)."),
    ] + .prompt, action: verify),
  Subcommand(
    "jwks", "Print the public keys that check this device's tokens, as a JSON Web Key Set.",
    example: "thumblatch jwks > till-1.json"
  ) { run in
    let keys: Jwks = try run.call(GetJwks())
    try run.output.result(keys, lines: [JSON.text(keys)])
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

@Sendable private func verify(_ run: Invocation) throws {
  let values: Values = run.values
  guard values.has("reason") || values.has("action") else {
    throw ThumblatchError(
      .invalidRequest, "--reason TEXT is missing. For a signed token, give --action NAME.")
  }
  var request = try Verify(
    reason: values["reason"] ?? "", role: values.keyword("role"), name: values["name"],
    proof: values.keyword("proof"))
  (request.action, request.amount, request.currency) = (
    values["action"], values["amount"], values["currency"]
  )
  (request.nonce, request.audience, request.id) = (values["nonce"], values["audience"], values["id"])
  request.fields = try run.fields()
  let proof: Proved = try run.prompt(request)
  try run.output.result(proof, lines: proof.token.map { [$0] } ?? [])
  run.output.say("Verified \(proof.operator), \(proof.method.phrase).")
}
