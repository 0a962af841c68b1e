import Cryptography
import SQLite
import ThumblatchModel

/// Accounts, with their balances and PINs.
struct AccountStore {
  let sql: any SQLConnection

  func add(_ account: Account) throws {
    try sql.run(
      "INSERT INTO accounts (id, name, folded_name, password, currency, balance) VALUES (?, ?, ?, ?, ?, ?)",
      account.id, account.name, Account.folded(account.name), account.password.encoded,
      account.balance.currency.code, account.balance.minorUnits)
  }

  func find(id: String) throws -> Account? {
    try sql.run("SELECT id, name, password, currency, balance, pin FROM accounts WHERE id = ?", id)
      .first.map(Account.init)
  }

  func find(named name: String) throws -> Account? {
    try sql.run(
      "SELECT id, name, password, currency, balance, pin FROM accounts WHERE folded_name = ?",
      Account.folded(name)
    ).first.map(Account.init)
  }

  /// In the order of their names.
  func all() throws -> [Account] {
    try sql.run("SELECT id, name, password, currency, balance, pin FROM accounts ORDER BY folded_name")
      .map(Account.init)
  }

  func saveBalance(of account: Account) throws {
    try sql.run("UPDATE accounts SET balance = ? WHERE id = ?", account.balance.minorUnits, account.id)
  }

  func savePassword(_ password: PasswordHash, of account: Account) throws {
    try sql.run("UPDATE accounts SET password = ? WHERE id = ?", password.encoded, account.id)
  }

  func savePIN(of account: Account) throws {
    try sql.run("UPDATE accounts SET pin = ? WHERE id = ?", account.pin?.encoded, account.id)
  }

  /// When the account was disabled because its owner left. Nil if it is enabled.
  func disabledSince(account id: String) throws -> Moment? {
    try sql.run("SELECT disabled FROM disabled_accounts WHERE account = ?", id).first?.value(
      0, as: Moment.self)
  }

  /// A nil `since` enables the account.
  func setDisabled(_ account: Account, since: Moment?) throws {
    try sql.run("DELETE FROM disabled_accounts WHERE account = ?", account.id)
    guard let since else { return }
    try sql.run("INSERT INTO disabled_accounts (account, disabled) VALUES (?, ?)", account.id, since)
  }
}

extension Account {
  /// From a row that begins with the id, name, password, currency, balance and PIN.
  init(_ row: Row) throws {
    try self.init(
      id: row.value(0), name: row.value(1), password: PasswordHash(encoded: row.value(2)),
      balance: Money(minorUnits: row.value(4), currency: Currency(row.value(3))),
      pin: row.value(5, as: String?.self).map(PasswordHash.init(encoded:)))
  }
}
