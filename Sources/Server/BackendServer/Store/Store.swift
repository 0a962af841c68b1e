import SQLite

/// The backend's tables inside one transaction, by area. Each area is SQL that SQLite and PostgreSQL both understand.
///
/// An area only reads and writes. The decisions are in `Rules`, `Handlers` and `Administration`.
/// A lookup that takes `now` skips whatever has expired by then.
struct Store {
  let sql: any SQLConnection

  var accounts: AccountStore { AccountStore(sql: sql) }
  var administrators: AdministratorStore { AdministratorStore(sql: sql) }
  var approvals: ApprovalStore { ApprovalStore(sql: sql) }
  var branches: BranchStore { BranchStore(sql: sql) }
  var confirmations: ConfirmationStore { ConfirmationStore(sql: sql) }
  var credentials: CredentialStore { CredentialStore(sql: sql) }
  var devices: DeviceStore { DeviceStore(sql: sql) }
  var feed: FeedStore { FeedStore(sql: sql) }
  var joinCodes: JoinCodeStore { JoinCodeStore(sql: sql) }
  var keys: KeyStore { KeyStore(sql: sql) }
  var ledger: LedgerStore { LedgerStore(sql: sql) }
  var logins: LoginStore { LoginStore(sql: sql) }
  var managers: ManagerStore { ManagerStore(sql: sql) }
  var orders: OrderStore { OrderStore(sql: sql) }
  var payments: PaymentStore { PaymentStore(sql: sql) }
  var pushes: PushStore { PushStore(sql: sql) }
  var receipts: ReceiptStore { ReceiptStore(sql: sql) }
  var reports: ReportStore { ReportStore(sql: sql) }
  var restores: RestoreStore { RestoreStore(sql: sql) }
  var roster: RosterStore { RosterStore(sql: sql) }
  var searches: SearchStore { SearchStore(sql: sql) }
  var secrets: SecretStore { SecretStore(sql: sql) }
  var shared: SharedStore { SharedStore(sql: sql) }
  var sites: SiteStore { SiteStore(sql: sql) }

  func removeExpired(at now: Moment) throws {
    try sql.run("DELETE FROM login_failures WHERE expires <= ?", now)
    try sql.run(
      "DELETE FROM admin_actions WHERE attempts IS NOT NULL AND time <= ?",
      now + (.zero - FailedSignIn.memory))
    try sql.run("DELETE FROM families WHERE expires <= ?", now)
    try sql.run("DELETE FROM tokens WHERE expires <= ?", now + .seconds(-86_400))
    try sql.run("DELETE FROM challenges WHERE expires <= ?", now)
    try sql.run("DELETE FROM approvals WHERE expires <= ?", now)
    try sql.run("DELETE FROM ceremonies WHERE expires <= ?", now)
    try sql.run("DELETE FROM device_tokens WHERE expires <= ?", now)
    try sql.run("DELETE FROM pushes WHERE expires <= ?", now)
    try sql.run("DELETE FROM messages WHERE time <= ?", now + (.zero - PushCache.lifetime))
    // Kept a while longer, so that a request which began earlier still finds its nonce spent.
    try sql.run("DELETE FROM spent_nonces WHERE expires <= ?", now + .seconds(-3600))
  }
}
