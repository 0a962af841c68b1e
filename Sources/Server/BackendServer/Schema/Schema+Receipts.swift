extension Schema {
  /// Offline receipts, their chains, managers' keys and refunds.
  static let receipts: StaticString = """
    CREATE TABLE receipts (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE,
      device TEXT NOT NULL REFERENCES devices, previous TEXT NOT NULL, key TEXT NOT NULL,
      credential BLOB NOT NULL REFERENCES enrollments (credential), client_data BLOB NOT NULL,
      authenticator_data BLOB NOT NULL, signature BLOB NOT NULL, members BLOB NOT NULL,
      received INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT, payment TEXT) STRICT;
    CREATE INDEX receipts_by_previous ON receipts (device, previous);
    CREATE INDEX receipts_by_key ON receipts (key);
    CREATE INDEX receipts_held ON receipts (device) WHERE status = 'pending';

    CREATE TABLE chain_flags (
      receipt TEXT NOT NULL REFERENCES receipts (hash), kind TEXT NOT NULL, other TEXT NOT NULL,
      PRIMARY KEY (receipt, kind)) STRICT;

    CREATE TABLE counters (
      device TEXT NOT NULL, counter TEXT NOT NULL, approval TEXT NOT NULL, offline INTEGER NOT NULL,
      PRIMARY KEY (device, counter)) STRICT;

    CREATE TABLE manager_keys (
      device TEXT NOT NULL REFERENCES devices, public_key BLOB NOT NULL, name TEXT NOT NULL,
      registered INTEGER NOT NULL, PRIMARY KEY (device, public_key, name)) STRICT;

    CREATE TABLE refunds (
      payment TEXT PRIMARY KEY REFERENCES payments (id), original TEXT NOT NULL REFERENCES payments (id),
      amount INTEGER NOT NULL) STRICT;
    CREATE INDEX refunds_by_original ON refunds (original);
    """
}
