import SQLite
import ThumblatchModel

/// The server's own keys, and the nonces that have been used.
struct SecretStore {
  let sql: any SQLConnection

  /// The secret called `name`. If there is none yet, a new one is stored under that name.
  func named(_ name: String, or make: @autoclosure () throws -> Secret) throws -> Secret {
    if let row = try sql.run("SELECT value FROM secrets WHERE name = ?", name).first {
      return Secret(try row.value(0))
    }
    let fresh: Secret = try make()
    try sql.run("INSERT INTO secrets (name, value) VALUES (?, ?)", name, fresh.bytes)
    return fresh
  }

  /// Returns false if it was spent before.
  func spendNonce(_ nonce: Bytes, expires: Moment) throws -> Bool {
    try !sql.run(
      "INSERT INTO spent_nonces (nonce, expires) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1", nonce,
      expires
    ).isEmpty
  }
}
