import BackendWire
import SQLite
import ThumblatchModel

extension Schema {
  /// Each payment's time of sale and the app's id for it; approvals of actions; and the feed of both, with its readers.
  static let feed: StaticString = """
    ALTER TABLE payments ADD COLUMN sold INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE payments ADD COLUMN action TEXT NOT NULL DEFAULT '';
    ALTER TABLE payments ADD COLUMN reference TEXT;
    CREATE INDEX payments_by_sale ON payments (sold, sequence);
    CREATE INDEX payments_by_reference ON payments (reference);
    CREATE VIEW ledger AS
      SELECT payments.credential, enrollments.public_key, client_data, authenticator_data, signature,
        payments.id, payments.key, reference, accounts.name AS user_name, status, refusal, action, original,
        payments.amount, currency, members, sold, payments.created, payments.device, devices.name AS device_name,
        sites.name AS site_name, joined_devices.site, payments.account, payments.sequence
      FROM payments JOIN accounts ON accounts.id = payments.account
        LEFT JOIN enrollments ON enrollments.credential = payments.credential
        LEFT JOIN refunds ON refunds.payment = payments.id
        LEFT JOIN devices ON devices.id = payments.device
        LEFT JOIN joined_devices ON joined_devices.device = payments.device
        LEFT JOIN sites ON sites.id = joined_devices.site;

    CREATE TABLE token_keys (device TEXT PRIMARY KEY REFERENCES devices, public_key BLOB NOT NULL) STRICT;
    CREATE TABLE action_approvals (
      hash TEXT PRIMARY KEY, device TEXT NOT NULL REFERENCES devices, counter INTEGER NOT NULL,
      token TEXT NOT NULL, public_key BLOB NOT NULL, received INTEGER NOT NULL, from_clone INTEGER NOT NULL,
      after_revocation INTEGER NOT NULL) STRICT;
    CREATE TABLE approval_marks (
      device TEXT NOT NULL REFERENCES devices, of_clone INTEGER NOT NULL, counter INTEGER NOT NULL,
      PRIMARY KEY (device, of_clone)) STRICT;

    CREATE TABLE events (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, subject TEXT NOT NULL,
      position INTEGER, tag TEXT) STRICT;
    CREATE UNIQUE INDEX events_by_position ON events (position) WHERE position IS NOT NULL;
    CREATE INDEX events_unplaced ON events (sequence) WHERE position IS NULL;
    INSERT INTO events (kind, subject, position, tag) SELECT 'payment', id, sequence, id FROM payments;

    CREATE TABLE service_tokens (name TEXT PRIMARY KEY, hash BLOB NOT NULL UNIQUE, added INTEGER NOT NULL) STRICT;
    CREATE TABLE webhooks (
      name TEXT PRIMARY KEY, url TEXT NOT NULL, secret BLOB NOT NULL, added INTEGER NOT NULL,
      position INTEGER NOT NULL, failures INTEGER NOT NULL, problem TEXT, due INTEGER NOT NULL,
      claim TEXT) STRICT;
    """

  /// Fills those three columns in for the payments that are older than they are. The tables must be up to date.
  static func describeSales(in database: any SQLConnection) throws {
    var reached: Int64 = 0
    while true {
      let rows: [Row] = try database.run(
        """
        SELECT sequence, client_data, created, family FROM payments WHERE sequence > ? AND action = ''
        ORDER BY sequence LIMIT 500
        """, reached)
      guard !rows.isEmpty else { return }
      for row in rows {
        reached = try row.value(0)
        let envelope: Envelope? = try row.value(1, as: Bytes?.self).flatMap {
          (try? ClientData(parsing: $0))?.envelope
        }
        let (created, session): (Moment, String) = (try row.value(2), try row.value(3))
        // Only a payment that a device has handed in later has no session.
        let sale: Sale =
          envelope.flatMap { session.isEmpty ? Sale(handedIn: $0, at: created) : nil }
          ?? Sale(envelope, at: created)
        try database.run(
          "UPDATE payments SET sold = ?, action = ?, reference = ? WHERE sequence = ?", sale.time,
          envelope?.action ?? Envelope.topUpAction, sale.reference, reached)
      }
    }
  }
}
