import Arguments
import FoundationEssentials
import ThumblatchAPI
import ThumblatchModel

private let backend: Option = .value(
  "backend", "NAME", "Which backend. Default: the only one, or the one called main.")

let backendCommands: [Subcommand] = [
  Subcommand(
    "login", "Sign in to a backend and register the approval key.",
    example: "thumblatch login --user ana@example.com",
    options: [
      backend, .value("user", "USER", "The account's email address or phone number."),
      .value(
        "password-file", "FILE", "Its password; - is standard input. Without it, it is typed at the terminal."
      ),
    ] + .prompt
  ) { run in
    let hasPassword: Bool = run.values.has("user") || run.values.has("password-file")
    let account: Account = try run.prompt(
      Login(
        backend: run.values["backend"], user: run.values["user"],
        password: hasPassword ? run.secret("password-file", as: "password").text : nil))
    try run.output.result(account, saying: "Signed in to \(account.backend) as \(account.user).")
    if !account.registered { run.output.say("There is no approval key yet. Run: thumblatch register") }
  },
  Subcommand(
    "logout", "Destroy the operator's tokens and approval key.", example: "thumblatch logout",
    options: [backend]
  ) { run in
    try run.output.result(run.call(Logout(backend: run.values["backend"])), saying: "Signed out.")
  },
  Subcommand(
    "register", "Register a new approval key for the current login.", example: "thumblatch register",
    options: [backend] + .prompt
  ) { run in
    let account: Account = try run.prompt(Register(backend: run.values["backend"]))
    try run.output.result(account, saying: "Registered a key for \(account.user) with \(account.backend).")
  },
  Subcommand(
    "token", "Print a valid access token.", example: "thumblatch token --refresh",
    options: [backend, .flag("refresh", "Get a new one even if the current one is valid.")] + .prompt
  ) { run in
    let token: Token = try run.prompt(GetToken(backend: run.values["backend"], refresh: run.flag("refresh")))
    try run.output.result(token, data: Bytes(token.data) + [0x0A])
  },
  Subcommand(
    "approve", "Approve one payment and send it.",
    details:
      "Repeating the command with the same id and values gives the same outcome, and never pays twice.",
    example: "thumblatch approve --id order-1041 --amount 12.50 --currency EUR --payee +15550100",
    options: [
      .value("id", "ID", "Your name for the payment, unique on this device.", required: true),
      .value("amount", "AMOUNT", "In major units, such as 12.50.", required: true),
      .value("currency", "CODE", "An ISO 4217 code, such as EUR.", required: true),
      .value("payee", "PAYEE", "Who is paid.", required: true),
      .repeated("field", "KEY=VALUE", "A detail to show and sign. May be repeated."), backend,
    ] + .prompt, action: approve),
]

@Sendable private func approve(_ run: Invocation) throws {
  let payment: Approve = try Approve(
    id: run.values.required("id"), amount: run.values.required("amount"),
    currency: run.values.required("currency"), payee: run.values.required("payee"),
    fields: fields(run.values.all("field")), backend: run.values["backend"])
  var wasSent: Bool = false
  do {
    let approval: Approval = try run.prompt(payment) { wasSent = true }
    try run.output.result(approval, saying: approval.summary)
  } catch  where wasSent && !(error is ThumblatchError) {
    // Only the agent can say that a payment failed. Losing it, or our own output, says nothing.
    let message: String =
      "The payment \(payment.id.quoted) may or may not have been made: \(error). "
      + "Repeat the same command, with the same --id, to learn the outcome."
    throw Failure(ThumblatchError(.outcomeUnknown, message, action: .retry), wayOut: nil)
  }
}

private func fields(_ pairs: [String]) throws -> [String: String]? {
  var fields: [String: String] = [:]
  for pair in pairs {
    let parts: [Substring] = pair.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
    guard parts.count == 2 else {
      throw ThumblatchError(.invalidRequest, "The field \(pair.quoted) is not of the form KEY=VALUE.")
    }
    guard fields.updateValue(String(parts[1]), forKey: String(parts[0])) == nil else {
      throw ThumblatchError(.invalidRequest, "The field \(parts[0].quoted) is given twice.")
    }
  }
  return fields.isEmpty ? nil : fields
}

extension Approval {
  fileprivate var summary: String {
    let sentences: [String?] = [
      "Payment \(id.quoted) of \(amount) \(currency) to \(payee): \(outcome.rawValue).",
      transactionId.map { "Transaction \($0)." }, balance.map { "Balance \($0)." },
    ]
    return sentences.compactMap { $0 }.joined(separator: " ")
  }
}
