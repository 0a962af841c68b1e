import Arguments
import FoundationEssentials
import ThumblatchAPI
import ThumblatchModel

private let payment: [Option] = [
  .value("id", "ID", "Your name for the payment, unique on this device.", required: true),
  .value("amount", "AMOUNT", "In major units, such as 12.50.", required: true),
  .value("currency", "CODE", "An ISO 4217 code, such as EUR.", required: true),
  .value("payee", "PAYEE", "Who is paid.", required: true),
  .repeated("field", "KEY=VALUE", "A detail to show and sign. May be repeated."),
  .repeated("sensitive", "KEY", "Show this field's value nowhere, and keep no clear copy. May be repeated."),
  .value("action", "ACTION", "topup or refund. Default: topup."),
  .value("role", "ROLE", "manager: ask a manager in the operator's place."),
  .value("manager", "NAME", "Ask this manager. A PIN needs it."), .backend,
]

let paymentCommands: [Subcommand] = [
  Subcommand(
    "approve", "Approve one payment and send it.",
    details:
      "Repeating the command with the same id and values gives the same outcome, and never pays twice.",
    example: "thumblatch approve --id order-1041 --amount 12.50 --currency EUR --payee +15550100",
    options: payment + [
      .value("server-pin-file", "FILE", "The account's PIN at the backend, in place of a proof here."),
      .flag("offline", "Queue it without asking the backend, within the configured limits."),
    ] + .prompt,
    action: approve),
  Subcommand(
    "authorize", "Approve one payment, and print the token with which an app sends it itself.",
    example: "thumblatch authorize --id order-1042 --amount 12.50 --currency EUR --payee +15550100",
    options: payment + .prompt
  ) { run in
    let authorization: Authorization = try run.prompt(
      Authorize(
        id: run.values.required("id"), amount: run.values.required("amount"),
        currency: run.values.required("currency"),
        payee: run.values.required("payee"), fields: run.fields(), backend: run.values["backend"],
        action: run.values.keyword("action"), role: run.values.keyword("role"),
        manager: run.values["manager"], sensitive: run.sensitiveFields))
    try run.output.result(authorization, data: Bytes(authorization.data) + [0x0A])
  },
]

@Sendable private func approve(_ run: Invocation) throws {
  let payment: Approve = try Approve(
    id: run.values.required("id"), amount: run.values.required("amount"),
    currency: run.values.required("currency"),
    payee: run.values.required("payee"), fields: run.fields(), backend: run.values["backend"],
    serverPin: run.values.has("server-pin-file")
      ? run.secret("server-pin-file", as: "backend's PIN").text : nil, action: run.values.keyword("action"),
    role: run.values.keyword("role"), manager: run.values["manager"], sensitive: run.sensitiveFields,
    offline: run.flag("offline"))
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

extension Invocation {
  fileprivate var sensitiveFields: [String]? { values.has("sensitive") ? values.all("sensitive") : nil }

  /// Every `--field KEY=VALUE`. It takes the sensitive values off the command line, where other users could read them.
  func fields() throws -> [String: String]? {
    var fields: [String: String] = [:]
    for pair in values.all("field") {
      let parts: [Substring] = pair.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
      guard parts.count == 2 else {
        throw ThumblatchError(.invalidRequest, "The field \(pair.quoted) is not of the form KEY=VALUE.")
      }
      guard fields.updateValue(String(parts[1]), forKey: String(parts[0])) == nil else {
        throw ThumblatchError(.invalidRequest, "The field \(parts[0].quoted) is given twice.")
      }
    }
    let sensitive: [String] = values.all("sensitive").map(\.trimmed)
    for (name, value) in fields where sensitive.contains(name.trimmed) {
      OwnCommandLine.blank(value, named: name)
    }
    return fields.isEmpty ? nil : fields
  }
}

extension Approval {
  fileprivate var summary: String {
    let sentences: [String?] = [
      "\(action == .refund ? "Refund" : "Payment") \(id.quoted) of \(amount) \(currency) to \(payee): \(outcome.rawValue).",
      role.map { "Signed by the \($0.rawValue) \(self.operator)." },
      outcome == .queued ? "No money has moved yet, and the backend may still decline it." : nil,
      transactionId.map { "Transaction \($0)." }, balance.map { "Balance \($0)." },
    ]
    return sentences.compactMap { $0 }.joined(separator: " ")
  }
}
