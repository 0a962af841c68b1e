import SQLite
import ThumblatchModel

/// The feed's events, the tokens that read it, and the webhooks that it is sent to.
struct FeedStore {
  let sql: any SQLConnection

  /// It has no position yet, so transactions that add events do not wait for each other.
  func add(_ kind: FeedEvent.Kind, about subject: String) throws {
    try sql.run("INSERT INTO events (kind, subject) VALUES (?, ?)", kind.rawValue, subject)
  }

  /// The sequences of the events that have no position, oldest first.
  func unplaced(limit: Int) throws -> [Int64] {
    try sql.run("SELECT sequence FROM events WHERE position IS NULL ORDER BY sequence LIMIT ?", Int64(limit))
      .map { try $0.value(0) }
  }

  func place(event sequence: Int64, at cursor: FeedCursor) throws {
    try sql.run(
      "UPDATE events SET position = ?, tag = ? WHERE sequence = ?", cursor.position, cursor.tag, sequence)
  }

  func lastPosition() throws -> Int64 {
    try sql.run("SELECT max(position) FROM events WHERE position IS NOT NULL").first?.value(
      0, as: Int64?.self) ?? 0
  }

  func contains(_ cursor: FeedCursor) throws -> Bool {
    try !sql.run("SELECT 1 FROM events WHERE position = ? AND tag = ?", cursor.position, cursor.tag).isEmpty
  }

  func events(after position: Int64, limit: Int) throws -> [(
    cursor: FeedCursor, kind: FeedEvent.Kind, subject: String
  )] {
    try sql.run(
      "SELECT position, tag, kind, subject FROM events WHERE position > ? ORDER BY position LIMIT ?",
      position,
      Int64(limit)
    ).map { try (FeedCursor(position: $0.value(0), tag: $0.value(1)), $0.keyword(2), $0.value(3)) }
  }

  /// It includes those that have no position yet.
  func countEvents(after position: Int64) throws -> Int64 {
    try sql.run(
      """
      SELECT (SELECT count(*) FROM events WHERE position > ?) + (SELECT count(*) FROM events WHERE position IS NULL)
      """, position
    ).first?.value(0) ?? 0
  }

  func serviceTokens() throws -> [ServiceToken] {
    try sql.run("SELECT name, added FROM service_tokens ORDER BY name").map {
      try ServiceToken(name: $0.value(0), added: $0.value(1))
    }
  }

  func serviceToken(_ hash: TokenHash) throws -> ServiceToken? {
    try sql.run("SELECT name, added FROM service_tokens WHERE hash = ?", hash).first.map {
      try ServiceToken(name: $0.value(0), added: $0.value(1))
    }
  }

  func add(_ token: ServiceToken, hash: TokenHash) throws {
    try sql.run(
      "INSERT INTO service_tokens (name, hash, added) VALUES (?, ?, ?)", token.name, hash, token.added)
  }

  func remove(_ token: ServiceToken) throws {
    try sql.run("DELETE FROM service_tokens WHERE name = ?", token.name)
  }

  func webhooks() throws -> [Webhook] {
    try sql.run(
      "SELECT name, url, secret, added, position, failures, problem, due, claim FROM webhooks ORDER BY name"
    ).map {
      try Webhook(
        name: $0.value(0), url: $0.value(1), key: Secret($0.value(2, as: Bytes.self)), added: $0.value(3),
        position: $0.value(4), failures: $0.value(5), problem: $0.value(6), due: $0.value(7),
        claim: $0.value(8))
    }
  }

  func save(_ hook: Webhook) throws {
    try sql.run(
      """
      INSERT INTO webhooks (name, url, secret, added, position, failures, problem, due, claim)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (name) DO UPDATE SET url = excluded.url, position = excluded.position,
        failures = excluded.failures, problem = excluded.problem, due = excluded.due, claim = excluded.claim
      """, hook.name, hook.url, hook.key.bytes, hook.added, hook.position, hook.failures, hook.problem,
      hook.due,
      hook.claim)
  }

  func remove(_ hook: Webhook) throws { try sql.run("DELETE FROM webhooks WHERE name = ?", hook.name) }
}
