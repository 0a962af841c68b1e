import Glibc
import Posix
import SQLite
import ThumblatchModel

/// Opens the SQLite file and brings it to the current version.
enum Schema {
  /// "TLBK", which tells this file from other SQLite files.
  private static let applicationID: Int64 = 0x544c_424b

  /// Entry n leads from version n to n + 1. A released entry is never edited.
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
      sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, device TEXT NOT NULL REFERENCES devices,
      type TEXT NOT NULL, account TEXT, public_key BLOB, issued INTEGER NOT NULL, state TEXT NOT NULL,
      acknowledged INTEGER) STRICT;
    CREATE INDEX orders_by_device ON orders (device, state, sequence);

    CREATE TABLE pushes (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, address TEXT NOT NULL, payload BLOB NOT NULL,
      expires INTEGER NOT NULL) STRICT;
    CREATE INDEX pushes_by_expiry ON pushes (expires);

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
      sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, purpose TEXT NOT NULL, owner TEXT NOT NULL,
      challenge TEXT NOT NULL, candidate BLOB, expires INTEGER NOT NULL) STRICT;
    CREATE INDEX ceremonies_by_owner ON ceremonies (owner, sequence);
    CREATE INDEX ceremonies_by_expiry ON ceremonies (expires);

    CREATE TABLE confirmations (
      sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, account TEXT NOT NULL REFERENCES accounts,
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
      sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, account TEXT NOT NULL REFERENCES accounts,
      key TEXT NOT NULL, status TEXT NOT NULL, refusal TEXT, amount INTEGER NOT NULL CHECK (amount > 0),
      balance_after INTEGER NOT NULL, members BLOB NOT NULL,
      credential BLOB REFERENCES enrollments (credential), client_data BLOB, authenticator_data BLOB,
      signature BLOB, created INTEGER NOT NULL, family TEXT NOT NULL, device TEXT REFERENCES devices,
      UNIQUE (key, account)) STRICT;
    CREATE INDEX payments_without_device ON payments (family) WHERE device IS NULL;
    CREATE INDEX payments_by_account ON payments (account, sequence);

    CREATE VIEW keys AS
      SELECT id, 'challenge' AS dialect, account, name, public_key, device, created, revoked FROM challenge_keys
      UNION ALL
      SELECT id, 'webauthn', account, device_name, public_key, device, enrolled, revoked FROM enrollments;

    PRAGMA application_id = 0x544c424b;
    PRAGMA user_version = 1;
    """
  ]

  static func open(_ path: String, create: Bool) throws -> Database {
    do {
      if try Files.status(of: path) == nil {
        guard create else {
          throw ThumblatchError(
            .notFound,
            "There is no database at \(path.quoted). Check the path; \"account add\" makes a new one.")
        }
        _ = try Descriptor(opening: path, flags: O_WRONLY | O_CREAT)
      }
      // With a folder in front, SQLite cannot take the name for ":memory:" or a URI.
      let database = try Database(path: path.hasPrefix("/") ? path : "./" + path, create: false)
      try database.execute("PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
      try database.transaction { try migrate(database, at: path) }
      try database.execute("PRAGMA journal_mode = WAL")
      return database
    } catch let error where !(error is ThumblatchError) {
      throw ThumblatchError(
        .storageFailed, "The database \(path.quoted) is unusable: \("\(error)".printable).")
    }
  }

  private static func migrate(_ database: Database, at path: String) throws {
    func number(_ query: StaticString) throws -> Int64 { try database.run(query).first?.value(0) ?? 0 }
    let version: Int64 = try number("PRAGMA user_version")
    let owner: Int64 = try number("PRAGMA application_id")
    if try version == 0 && owner == 0 && number("SELECT count(*) FROM sqlite_schema") == 0 {
      try systemCall("set the mode of \(path)") { chmod(path, 0o600) }
    } else if owner != applicationID || version < 1 {
      throw ThumblatchError(
        .storageFailed, "\(path.quoted) is another program's database. It was left as it is; check the path.")
    }
    guard version <= migrations.count else {
      throw ThumblatchError(
        .storageFailed,
        "The database \(path.quoted) has version \(version), which is newer than this program's "
          + "\(migrations.count). Upgrade thumblatch-backend.")
    }
    for script in migrations.dropFirst(Int(version)) { try database.execute(script) }
  }
}
