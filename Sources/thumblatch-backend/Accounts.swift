import Arguments
import Fleet
import ThumblatchModel

func addAccount(_ values: Values, _ output: Output) throws {
  let currency = try Currency(values.required("currency"))
  let account = try Account(
    name: values.required("USER"),
    password: Input.secret(from: values.required("password-file"), as: "password"),
    balance: openingBalance(values["balance"] ?? "0", in: currency))
  try Books(path: values.required("database"), create: true).add(account)
  try output.result(AccountEntry(account), text: "Added \(account.name.quoted) with \(account.balance).")
}

func creditAccount(_ values: Values, _ output: Output) throws {
  let account: Account = try Books(path: values.required("database"), create: false)
    .credit(values.required("USER"), amount: values.required("AMOUNT"))
  try output.result(AccountEntry(account), text: "\(account.name.quoted) now has \(account.balance).")
}

func listAccounts(_ values: Values, _ output: Output) throws {
  let accounts: [Account] = try Books(path: values.required("database"), create: false).accounts()
  let rows: [[String]] = accounts.map { [$0.name, $0.balance.description] }
  try output.result(
    ["accounts": accounts.map(AccountEntry.init)],
    text: rows.isEmpty ? "There are no accounts." : table(["USER", "BALANCE"], rows))
}

/// Unlike a payment, a balance may be zero.
private func openingBalance(_ text: String, in currency: Currency) throws -> Money {
  let isZero: Bool = text.split(separator: ".", maxSplits: 1, omittingEmptySubsequences: false)
    .allSatisfy { !$0.isEmpty && $0.allSatisfy { $0 == "0" } }
  return isZero ? Money(minorUnits: 0, currency: currency) : try Money(parsing: text, currency: currency)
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
