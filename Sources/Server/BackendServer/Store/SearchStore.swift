import SQLite
import ThumblatchModel

/// The searches and totals of the administrator's page.
struct SearchStore {
  /// The most rows that one page of a long table looks at, so that no search holds the payments up.
  private static let reach: Int64 = 20_000

  let sql: any SQLConnection

  /// In the order of their names. The filters are `attention`, `active` and `revoked`.
  func deviceConcerns(matching search: Search, at now: Moment) throws -> Page<DeviceConcerns> {
    let rows: [Row] = try sql.run(
      """
      WITH listed AS (
        SELECT id, revoked, lower(coalesce(name, id)) AS place,
          CASE WHEN id IN (SELECT device FROM receipts WHERE status = 'pending') THEN ' held' ELSE '' END ||
          CASE WHEN revoked IS NOT NULL THEN '' ELSE
            CASE WHEN id IN (SELECT device FROM device_branches WHERE is_clone = 1 AND seen > ?7)
              THEN ' clone' ELSE '' END ||
            CASE WHEN reader IN ('absent', 'failed') THEN ' reader' ELSE '' END ||
            CASE WHEN reported < ?2 AND last_seen < ?2 THEN ' silent' ELSE '' END ||
            CASE WHEN outcome_unknown > 0 THEN ' unknown' ELSE '' END ||
            CASE WHEN technicians = 0 THEN ' technician' ELSE '' END ||
            CASE WHEN passed_over > 0 THEN ' full' ELSE '' END ||
            CASE WHEN id IN (SELECT device FROM audit_breaks) THEN ' audit' ELSE '' END ||
            CASE WHEN id IN (SELECT device FROM receipts WHERE hash IN (SELECT receipt FROM chain_flags))
              THEN ' chain' ELSE '' END
          END AS concerns
        FROM devices LEFT JOIN device_health ON device = id
        WHERE (id = ?3 OR ?3 = '')
          AND (?8 = '' OR id IN (SELECT device FROM admin_devices WHERE administrator = ?8))
          AND (?9 = '' OR id IN (SELECT device FROM joined_devices WHERE site = ?9))
          AND (lower(name) LIKE ?1 ESCAPE '!' OR id LIKE ?1 ESCAPE '!' OR lower(version) LIKE ?1 ESCAPE '!')
      ), counted AS (
        SELECT id, place, concerns, count(*) OVER () AS total FROM listed
        WHERE CASE ?4 WHEN 'attention' THEN concerns <> '' WHEN 'active' THEN revoked IS NULL
          WHEN 'revoked' THEN revoked IS NOT NULL ELSE TRUE END
      )
      SELECT id, concerns, total FROM counted
      WHERE ?5 = '' OR (place, id) > (SELECT lower(coalesce(name, id)), id FROM devices WHERE id = ?5)
      ORDER BY place, id LIMIT ?6
      """, Self.holding(search.text), now + (.zero - DeviceConcerns.silence), search.device, search.filter,
      search.after, Int64(search.limit + 1), now + (.zero - DeviceBranch.cloneMemory), search.scope.limitedTo,
      search.site)
    let items: [DeviceConcerns] = try rows.prefix(search.limit).map { row in
      try DeviceConcerns(
        id: row.value(0), concerns: row.value(1, as: String.self).split(separator: " ").map(String.init))
    }
    return Page(
      items: items, next: rows.count > search.limit ? items.last?.id : nil,
      total: try rows.first?.value(2) ?? 0)
  }

  /// Newest first. The filters are `completed` and `failed`.
  func paymentIDs(matching search: Search) throws -> Page<String> {
    try newest(search, upTo: "SELECT max(sequence) FROM payments") { first, last, limit in
      try sql.run(
        """
        SELECT sequence, id FROM payments
        WHERE sequence BETWEEN ?1 AND ?2 AND (device = ?3 OR ?3 = '') AND (status = ?4 OR ?4 = '')
          AND (?8 = '' OR device IN (SELECT device FROM admin_devices WHERE administrator = ?8))
          AND (?5 = '%' OR id LIKE ?5 ESCAPE '!' OR lower(key) LIKE ?5 ESCAPE '!'
            OR lower(CAST((coalesce(client_data, members)) AS TEXT)) LIKE ?6 ESCAPE '!'
            OR account IN (SELECT id FROM accounts WHERE folded_name LIKE ?5 ESCAPE '!')
            OR device IN (SELECT id FROM devices WHERE lower(name) LIKE ?5 ESCAPE '!'))
        ORDER BY sequence DESC LIMIT ?7
        """, first, last, search.device, search.filter, Self.beginning(search.text),
        Self.withValue(beginning: search.text), limit, search.scope.limitedTo)
    }.map { try $0.value(1) }
  }

  /// Newest first. The filters are `flagged` and `held`.
  func receiptHashes(matching search: Search) throws -> Page<String> {
    try newest(search, upTo: "SELECT max(sequence) FROM receipts") { first, last, limit in
      try sql.run(
        """
        SELECT sequence, hash FROM receipts
        WHERE sequence BETWEEN ?1 AND ?2 AND (device = ?3 OR ?3 = '')
          AND (?8 = '' OR device IN (SELECT device FROM admin_devices WHERE administrator = ?8))
          AND CASE ?4 WHEN 'held' THEN status = 'pending'
            WHEN 'flagged' THEN hash IN (SELECT receipt FROM chain_flags) ELSE TRUE END
          AND (?5 = '%' OR hash LIKE ?5 ESCAPE '!' OR lower(CAST((client_data) AS TEXT)) LIKE ?6 ESCAPE '!'
            OR device IN (SELECT id FROM devices WHERE lower(name) LIKE ?5 ESCAPE '!'))
        ORDER BY sequence DESC LIMIT ?7
        """, first, last, search.device, search.filter, Self.beginning(search.text),
        Self.withValue(beginning: search.text), limit, search.scope.limitedTo)
    }.map { try $0.value(1) }
  }

  /// Newest first. Someone who has only some sites finds what was done on the page at those, the locks and
  /// revocations of their devices, and their own sign-ins and passkeys.
  func adminActions(matching search: Search) throws -> Page<AdminAction> {
    try newest(search, upTo: "SELECT max(sequence) FROM admin_actions") { first, last, limit in
      try sql.run(
        """
        SELECT sequence, id, time, actor, via, action, subject, details, attempts FROM admin_actions
        WHERE sequence BETWEEN ?1 AND ?2
          AND (?5 = '' OR site IN (SELECT site FROM admin_sites WHERE administrator = ?5)
            OR action IN ('device lock', 'device revoke')
              AND subject IN (SELECT device FROM admin_devices WHERE administrator = ?5)
            OR action IN ('sign in', 'sign out', 'failed sign-in', 'passkey add', 'passkey remove')
              AND EXISTS (SELECT 1 FROM administrators WHERE id = ?5 AND name = actor AND added <= time))
          AND (lower(actor || ' ' || action || ' ' || subject || ' ' || details) LIKE ?3 ESCAPE '!'
            OR subject IN (SELECT id FROM devices WHERE lower(name) LIKE ?3 ESCAPE '!'))
        ORDER BY sequence DESC LIMIT ?4
        """, first, last, Self.holding(search.text), limit, search.scope.limitedTo)
    }.map {
      try AdminAction(
        id: $0.value(1), time: $0.value(2), actor: $0.value(3), via: $0.keyword(4), action: $0.value(5),
        subject: $0.value(6), details: $0.value(7), attempts: $0.value(8))
    }
  }

  func totals(in scope: AdminScope) throws -> (queued: Int64, held: Int64) {
    // A device may report any number, and the sum must not overflow.
    let row: Row? = try sql.run(
      """
      SELECT
        (SELECT CAST(coalesce(sum(queued), 0) AS BIGINT) FROM device_health JOIN devices ON id = device
          WHERE revoked IS NULL AND queued BETWEEN 0 AND 1000000000
            AND (?1 = '' OR id IN (SELECT device FROM admin_devices WHERE administrator = ?1))),
        (SELECT count(*) FROM receipts WHERE status = 'pending'
            AND (?1 = '' OR device IN (SELECT device FROM admin_devices WHERE administrator = ?1)))
      """, scope.limitedTo
    ).first
    return (try row?.value(0) ?? 0, try row?.value(1) ?? 0)
  }

  /// `select` gives rows that begin with their sequence, newest first, from a range of sequences.
  private func newest(
    _ search: Search, upTo end: StaticString,
    select: (_ first: Int64, _ last: Int64, _ limit: Int64) throws -> [Row]
  ) throws -> Page<Row> {
    let newest: Int64 = try sql.run(end).first?.value(0, as: Int64?.self) ?? 0
    guard let last = search.after.isEmpty ? newest : Int64(search.after), last >= 0 else {
      throw ThumblatchError(.invalidRequest, "\"after\" is not the \"next\" of an earlier page.")
    }
    let first: Int64 = last - Self.reach + 1
    let rows: [Row] = try select(first, last, Int64(search.limit + 1))
    let next: Int64 = try rows.dropFirst(search.limit).first?.value(0) ?? first - 1
    return Page(items: Array(rows.prefix(search.limit)), next: next > 0 ? String(next) : nil)
  }

  private static func holding(_ text: String) -> String { "%" + beginning(text) }

  /// A pattern for LIKE. It folds only ASCII, as the databases' `lower` does.
  private static func beginning(_ text: String) -> String {
    text.unicodeScalars.map { scalar in
      "%_!".unicodeScalars.contains(scalar)
        ? "!\(scalar)" : scalar.isASCII ? scalar.properties.lowercaseMapping : String(scalar)
    }.joined() + "%"
  }

  /// A pattern for a JSON object with such a string in it.
  private static func withValue(beginning text: String) throws -> String {
    holding(":" + String(decoding: try JSON.encode(text).dropLast(), as: UTF8.self))
  }
}
