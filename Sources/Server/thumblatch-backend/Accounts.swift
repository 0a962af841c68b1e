import Arguments
import BackendServer
import ThumblatchModel

func addAccount(_ values: Values, _ output: Output) throws {
  let currency = try Currency(values.required("currency"))
  let account = try Account(
    name: values.required("USER"),
    password: Input.secret(from: values.required("password-file"), as: "password"),
    balance: openingBalance(values["balance"] ?? "0", in: currency))
  try AccountAdministration(BackendDatabase(at: values.required("database"), create: true)).add(account)
  try output.result(AccountEntry(account), text: "Added \(account.name.quoted) with \(account.balance).")
}

func creditAccount(_ values: Values, _ output: Output) throws {
  let account: Account = try AccountAdministration(values.database())
    .credit(values.required("USER"), amount: values.required("AMOUNT"))
  try output.result(AccountEntry(account), text: "\(account.name.quoted) now has \(account.balance).")
}

func setAccountPassword(_ values: Values, _ output: Output) throws {
  let password: Secret = try Input.secret(from: values.required("password-file"), as: "password")
  let (account, logins) = try AccountAdministration(values.database())
    .setPassword(password, of: values.required("USER"))
  try output.result(
    AccountEntry(account),
    text: "\(account.name.quoted) has a new password. Its logins (\(logins)) have ended, and its keys stay.")
}

func setPIN(_ values: Values, _ output: Output) throws {
  let pin: Secret = try Input.secret(from: values.required("pin-file"), as: "PIN")
  let account: Account = try AccountAdministration(values.database()).setPIN(pin, of: values.required("USER"))
  try output.result(AccountEntry(account), text: "\(account.name.quoted) can now pay with this PIN.")
}

func removePIN(_ values: Values, _ output: Output) throws {
  let account: Account = try AccountAdministration(values.database()).setPIN(nil, of: values.required("USER"))
  try output.result(AccountEntry(account), text: "\(account.name.quoted) now pays only by signature.")
}

func listAccounts(_ values: Values, _ output: Output) throws {
  try output.list(
    AccountAdministration(values.database()).accounts().map(AccountEntry.init), of: "accounts",
    headings: ["USER", "BALANCE"]
  ) {
    [$0.user, "\($0.balance) \($0.currency)"]
  }
}

/// Unlike a payment, a balance may be zero.
private func openingBalance(_ text: String, in currency: Currency) throws -> Money {
  let isZero: Bool = text.split(separator: ".", maxSplits: 1, omittingEmptySubsequences: false)
    .allSatisfy { !$0.isEmpty && $0.allSatisfy { $0 == "0" } }
  return isZero ? Money(minorUnits: 0, currency: currency) : try Money(typed: text, currency: currency)
}

private struct AccountEntry: Encodable {
  let user: String
  let currency: String
  let balance: String

  init(_ account: Account) {
    user = account.name
    currency = account.balance.currency.code
    balance = account.balance.decimal
  }
}
