import SQLite
import ThumblatchModel

/// The tables, and how a database is brought to their current version.
enum Schema {
  /// Entry n leads from version n to n + 1. A released entry is never edited.
  ///
  /// They are in SQLite's words, of which `PostgreSQLConnection.define` translates a few.
  private static let migrations: [StaticString] = [
    """
    CREATE TABLE accounts (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, folded_name TEXT NOT NULL UNIQUE, password TEXT NOT NULL,
      currency TEXT NOT NULL, balance INTEGER NOT NULL CHECK (balance >= 0), pin TEXT) STRICT;

    CREATE TABLE devices (
      id TEXT PRIMARY KEY, public_key BLOB NOT NULL UNIQUE, name TEXT, push_address TEXT,
      registered INTEGER NOT NULL, last_seen INTEGER NOT NULL, revoked INTEGER) STRICT;

    CREATE TABLE device_tokens (
      hash BLOB PRIMARY KEY, device TEXT NOT NULL REFERENCES devices, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX device_tokens_by_expiry ON device_tokens (expires);

    CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;

    CREATE TABLE spent_nonces (nonce BLOB PRIMARY KEY, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX spent_nonces_by_expiry ON spent_nonces (expires);

    CREATE TABLE orders (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, device TEXT NOT NULL REFERENCES devices,
      type TEXT NOT NULL, account TEXT, public_key BLOB, issued INTEGER NOT NULL, state TEXT NOT NULL,
      acknowledged INTEGER) STRICT;
    CREATE INDEX orders_by_device ON orders (device, state, sequence);

    CREATE TABLE pushes (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, address TEXT NOT NULL, payload BLOB NOT NULL,
      expires INTEGER NOT NULL, courier TEXT, claim_ends INTEGER NOT NULL) STRICT;
    CREATE INDEX pushes_by_expiry ON pushes (expires);
    CREATE INDEX pushes_by_claim ON pushes (claim_ends);

    CREATE TABLE messages (
      position INTEGER PRIMARY KEY, topic TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL,
      line BLOB NOT NULL) STRICT;
    CREATE INDEX messages_by_time ON messages (time);
    CREATE TABLE message_log (id INTEGER PRIMARY KEY, length INTEGER NOT NULL) STRICT;
    INSERT INTO message_log VALUES (1, 0);

    CREATE TABLE challenge_keys (
      id TEXT PRIMARY KEY, account TEXT NOT NULL REFERENCES accounts, fingerprint TEXT NOT NULL,
      public_key BLOB NOT NULL UNIQUE, name TEXT NOT NULL, type TEXT NOT NULL, family TEXT NOT NULL,
      device TEXT REFERENCES devices, push_address TEXT, created INTEGER NOT NULL, last_used INTEGER,
      revoked INTEGER) STRICT;
    CREATE UNIQUE INDEX challenge_keys_by_fingerprint ON challenge_keys (fingerprint) WHERE revoked IS NULL;
    CREATE INDEX challenge_keys_by_account ON challenge_keys (account);
    CREATE INDEX challenge_keys_by_family ON challenge_keys (family);
    CREATE INDEX challenge_keys_by_device ON challenge_keys (device);

    CREATE TABLE ceremonies (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, purpose TEXT NOT NULL, owner TEXT NOT NULL,
      challenge TEXT NOT NULL, candidate BLOB, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX ceremonies_by_owner ON ceremonies (owner, sequence);
    CREATE INDEX ceremonies_by_expiry ON ceremonies (expires);

    CREATE TABLE confirmations (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, account TEXT NOT NULL REFERENCES accounts,
      binding TEXT NOT NULL, challenge TEXT NOT NULL, created INTEGER NOT NULL, expires INTEGER NOT NULL,
      decided INTEGER, key TEXT REFERENCES challenge_keys, signature BLOB, signed_form TEXT,
      reason TEXT) STRICT;
    CREATE INDEX confirmations_by_account ON confirmations (account, expires);

    CREATE TABLE login_failures (
      name_hash BLOB PRIMARY KEY, count INTEGER NOT NULL, latest INTEGER NOT NULL,
      expires INTEGER NOT NULL) STRICT;
    CREATE INDEX login_failures_by_expiry ON login_failures (expires);

    CREATE TABLE families (
      id TEXT PRIMARY KEY, account TEXT NOT NULL REFERENCES accounts, last_used BLOB,
      expires INTEGER NOT NULL, remembered INTEGER NOT NULL, key TEXT REFERENCES challenge_keys,
      device TEXT REFERENCES devices) STRICT;
    CREATE INDEX families_by_account ON families (account);
    CREATE INDEX families_by_key ON families (key);
    CREATE INDEX families_by_device ON families (device);
    CREATE INDEX families_by_expiry ON families (expires);

    CREATE TABLE tokens (
      hash BLOB PRIMARY KEY, kind TEXT NOT NULL, family TEXT NOT NULL REFERENCES families ON DELETE CASCADE,
      parent BLOB, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX tokens_by_family ON tokens (family);
    CREATE INDEX tokens_by_expiry ON tokens (expires);

    CREATE TABLE challenges (
      challenge BLOB PRIMARY KEY, account TEXT NOT NULL REFERENCES accounts, purpose TEXT NOT NULL,
      expires INTEGER NOT NULL) STRICT;
    CREATE INDEX challenges_by_expiry ON challenges (expires);

    CREATE TABLE enrollments (
      id TEXT PRIMARY KEY, account TEXT NOT NULL REFERENCES accounts, credential BLOB NOT NULL UNIQUE,
      public_key BLOB NOT NULL, counter INTEGER NOT NULL, backup_eligible INTEGER NOT NULL, device_name TEXT,
      platform TEXT, enrolled INTEGER NOT NULL, revoked INTEGER, family TEXT NOT NULL,
      device TEXT REFERENCES devices) STRICT;
    CREATE INDEX enrollments_by_family ON enrollments (family);
    CREATE INDEX enrollments_by_device ON enrollments (device);
    CREATE INDEX enrollments_by_account ON enrollments (account);

    CREATE TABLE approvals (
      token_hash BLOB PRIMARY KEY, account TEXT NOT NULL REFERENCES accounts,
      credential BLOB NOT NULL REFERENCES enrollments (credential), client_data BLOB NOT NULL,
      authenticator_data BLOB NOT NULL, signature BLOB NOT NULL, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX approvals_by_expiry ON approvals (expires);

    CREATE TABLE payments (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, account TEXT NOT NULL REFERENCES accounts,
      key TEXT NOT NULL, status TEXT NOT NULL, refusal TEXT, amount INTEGER NOT NULL CHECK (amount > 0),
      balance_after INTEGER NOT NULL, members BLOB NOT NULL,
      credential BLOB REFERENCES enrollments (credential), client_data BLOB, authenticator_data BLOB,
      signature BLOB, created INTEGER NOT NULL, family TEXT NOT NULL, device TEXT REFERENCES devices,
      UNIQUE (key, account)) STRICT;
    CREATE INDEX payments_without_device ON payments (family) WHERE device IS NULL;
    CREATE INDEX payments_by_account ON payments (account, sequence);

    CREATE TABLE voided_keys (
      key TEXT PRIMARY KEY, device TEXT NOT NULL REFERENCES devices, created INTEGER NOT NULL) STRICT;
    CREATE INDEX voided_keys_by_device ON voided_keys (device, created);

    CREATE VIEW keys AS
      SELECT id, 'challenge' AS dialect, account, name, public_key, device, created, revoked FROM challenge_keys
      UNION ALL
      SELECT id, 'webauthn', account, device_name, public_key, device, enrolled, revoked FROM enrollments;
    """,
    fleet, receipts, administrators, formerNames, auditAges, recovery, passkeys, sites, vouching, adminSites,
    roaming, feed, accountRights,
  ]

  /// Belongs in a transaction beside which no other migrates. `name` is for messages.
  ///
  /// Returns true if sensitive values were replaced, of which the engine's files may still hold copies.
  static func migrate(_ database: any SQLConnection, called name: String, create: Bool) throws -> Bool {
    let tables: [String] = try database.tables()
    if tables.isEmpty {
      guard create else {
        throw ThumblatchError(
          .notFound, "\(name) is empty. Check its name; \"account add\" sets up a new one.")
      }
      try database.define(
        "CREATE TABLE thumblatch_schema (version INTEGER NOT NULL) STRICT; INSERT INTO thumblatch_schema VALUES (0)"
      )
    } else if !tables.contains("thumblatch_schema") {
      throw ThumblatchError(
        .storageFailed, "\(name) is another program's. It was left as it is; check its name.")
    }
    guard let version: Int64 = try database.run("SELECT version FROM thumblatch_schema").first?.value(0),
      version >= 0
    else { throw damage(to: "version") }
    guard version <= migrations.count else {
      throw ThumblatchError(
        .storageFailed,
        "\(name) has version \(version), which is newer than this program's \(migrations.count). "
          + "Upgrade thumblatch-backend.")
    }
    guard version < migrations.count else { return false }
    for script in migrations.dropFirst(Int(version)) { try database.define(script) }
    try database.run("UPDATE thumblatch_schema SET version = ?", Int64(migrations.count))
    try describeSales(in: database)
    try describeReceipts(in: database)
    guard (1...lastVersionWithClearFields).contains(version) else { return false }
    try hashClearFields(in: database)
    return true
  }
}
