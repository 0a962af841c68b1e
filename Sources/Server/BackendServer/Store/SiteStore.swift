import SQLite
import ThumblatchModel

/// The fleet's sites.
struct SiteStore {
  let sql: any SQLConnection

  /// In the order of their names.
  func all() throws -> [SiteRecord] {
    try sql.run(
      """
      SELECT sites.id, sites.name, roaming, managers_enroll, accounts.name, version, revision, changed_version,
        account, lost_account
      FROM sites LEFT JOIN accounts ON accounts.id = account ORDER BY lower(sites.name), sites.id
      """
    ).map(SiteRecord.init)
  }

  func find(id: String) throws -> SiteRecord? {
    try sql.run(
      """
      SELECT sites.id, sites.name, roaming, managers_enroll, accounts.name, version, revision, changed_version,
        account, lost_account
      FROM sites LEFT JOIN accounts ON accounts.id = account WHERE sites.id = ?
      """, id
    ).first.map(SiteRecord.init)
  }

  /// Nil unless the device has joined the fleet.
  func of(device id: String) throws -> SiteRecord? {
    try sql.run(
      """
      SELECT sites.id, sites.name, roaming, managers_enroll, accounts.name, version, revision, changed_version,
        account, lost_account
      FROM joined_devices JOIN sites ON sites.id = site LEFT JOIN accounts ON accounts.id = account
      WHERE device = ?
      """, id
    ).first.map(SiteRecord.init)
  }

  /// Whether some site pays from the account.
  func anyPays(from account: Account) throws -> Bool {
    try !sql.run("SELECT 1 FROM sites WHERE account = ? LIMIT 1", account.id).isEmpty
  }

  /// An account that does not exist, as after a restore, is kept by its name until it does.
  func save(_ site: SiteRecord) throws {
    let accountID: String? = try site.account.flatMap(AccountStore(sql: sql).find(named:))?.id
    try sql.run(
      """
      INSERT INTO sites (id, name, roaming, managers_enroll, account, version, revision, changed_version,
        lost_account)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET name = excluded.name, roaming = excluded.roaming,
        managers_enroll = excluded.managers_enroll, account = excluded.account, version = excluded.version,
        revision = excluded.revision, changed_version = excluded.changed_version, lost_account = excluded.lost_account
      """, site.id, site.name, Int64(site.isRoaming ? 1 : 0), Int64(site.managersEnroll ? 1 : 0), accountID,
      site.version, site.revision, site.changedIn, accountID == nil ? site.account : nil)
  }
}

extension SiteRecord {
  /// No account has this id. It stands for a lost one, so that the site's people do not pay from their own instead.
  private static let lostAccountID: String = String(repeating: "0", count: 32)

  fileprivate init(_ row: Row) throws {
    let lost: String? = try row.value(9)
    try self.init(
      id: row.value(0), name: row.value(1), isRoaming: row.value(2, as: Int64.self) == 1,
      managersEnroll: row.value(3, as: Int64.self) == 1, account: lost ?? row.value(4, as: String?.self),
      accountID: lost == nil ? row.value(8, as: String?.self) : Self.lostAccountID,
      version: row.value(5),
      revision: row.value(6), changedIn: row.value(7))
  }
}
