import BackendWire
import Cryptography
import SQLite
import ThumblatchModel

/// The server's own keys, and the nonces that have been used.
struct SecretStore {
  let sql: any SQLConnection

  /// The secret called `name`. If there is none yet, a new one is stored under that name.
  func named(_ name: String, or make: @autoclosure () throws -> Secret) throws -> Secret {
    if let known = try find(name) { return known }
    let fresh: Secret = try make()
    try sql.run("INSERT INTO secrets (name, value) VALUES (?, ?)", name, fresh.bytes)
    return fresh
  }

  func find(_ name: String) throws -> Secret? {
    try sql.run("SELECT value FROM secrets WHERE name = ?", name).first.map { Secret(try $0.value(0)) }
  }

  func replace(_ name: String, with secret: Secret) throws {
    try sql.run(
      "INSERT INTO secrets (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
      name, secret.bytes)
  }

  /// Each rotation of the fleet's key, oldest first.
  func successions() throws -> [(retired: PublicKey, succession: KeySuccession)] {
    try sql.run("SELECT retired, successor, signature FROM fleet_key_successions ORDER BY sequence").map {
      try ($0.publicKey(0), KeySuccession(key: $0.publicKey(1), signature: $0.value(2)))
    }
  }

  func add(_ succession: KeySuccession, retiring retired: PublicKey) throws {
    try sql.run(
      "INSERT INTO fleet_key_successions (retired, successor, signature) VALUES (?, ?, ?)", retired.x963,
      succession.key.x963, succession.signature.bytes)
  }

  /// Returns false if it was spent before.
  func spendNonce(_ nonce: Bytes, expires: Moment) throws -> Bool {
    try !sql.run(
      "INSERT INTO spent_nonces (nonce, expires) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1", nonce,
      expires
    ).isEmpty
  }
}
