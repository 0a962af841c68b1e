import BackendWire
import SQLite
import ThumblatchModel

extension Schema {
  /// Each payment's time of sale and the app's id for it; approvals of actions; and the feed of both, with its readers.
  ///
  /// A receipt that is declined before it is posted has no payment. The ledger lists it after the payment with its `sequence`.
  static let feed: StaticString = """
    ALTER TABLE payments ADD COLUMN sold INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE payments ADD COLUMN action TEXT NOT NULL DEFAULT '';
    ALTER TABLE payments ADD COLUMN reference TEXT;
    CREATE INDEX payments_by_sale ON payments (sold, sequence);
    CREATE INDEX payments_by_reference ON payments (reference);
    ALTER TABLE receipts ADD COLUMN reference TEXT;
    CREATE INDEX receipts_held_by_reference ON receipts (reference) WHERE status = 'pending';

    CREATE TABLE declined_receipts (
      number INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE, sequence INTEGER NOT NULL,
      account TEXT REFERENCES accounts, device TEXT NOT NULL REFERENCES devices, action TEXT NOT NULL,
      reference TEXT, amount INTEGER NOT NULL, currency TEXT NOT NULL, sold INTEGER NOT NULL,
      declined INTEGER NOT NULL) STRICT;
    CREATE INDEX declined_by_sequence ON declined_receipts (sequence);
    CREATE INDEX declined_by_sale ON declined_receipts (sold);
    CREATE INDEX declined_by_reference ON declined_receipts (reference);

    CREATE VIEW ledger AS
      SELECT payments.credential, enrollments.public_key, client_data, authenticator_data, signature,
        payments.id, payments.key, reference, accounts.name AS user_name, status, refusal, action, original,
        payments.amount, currency, members, sold, payments.created, payments.device, devices.name AS device_name,
        sites.name AS site_name, joined_devices.site, payments.account, payments.sequence,
        0 AS number
      FROM payments JOIN accounts ON accounts.id = payments.account
        LEFT JOIN enrollments ON enrollments.credential = payments.credential
        LEFT JOIN refunds ON refunds.payment = payments.id
        LEFT JOIN devices ON devices.id = payments.device
        LEFT JOIN joined_devices ON joined_devices.device = payments.device
        LEFT JOIN sites ON sites.id = joined_devices.site
      UNION ALL
      SELECT credential, receipts.public_key, client_data, authenticator_data, signature,
        d.hash, receipts.key, d.reference, coalesce(accounts.name, ''), status, reason, d.action, NULL,
        d.amount, d.currency, members, d.sold, d.declined, d.device, devices.name,
        sites.name, joined_devices.site, d.account, d.sequence, d.number
      FROM declined_receipts d JOIN receipts ON receipts.hash = d.hash
        LEFT JOIN accounts ON accounts.id = d.account
        LEFT JOIN devices ON devices.id = d.device
        LEFT JOIN joined_devices ON joined_devices.device = d.device
        LEFT JOIN sites ON sites.id = joined_devices.site;

    CREATE TABLE token_keys (device TEXT PRIMARY KEY REFERENCES devices, public_key BLOB NOT NULL) STRICT;
    CREATE TABLE action_approvals (
      hash TEXT PRIMARY KEY, device TEXT NOT NULL REFERENCES devices, counter INTEGER NOT NULL,
      token TEXT NOT NULL, public_key BLOB NOT NULL, received INTEGER NOT NULL, from_clone INTEGER NOT NULL,
      after_revocation INTEGER NOT NULL) STRICT;
    CREATE TABLE approval_marks (
      device TEXT NOT NULL REFERENCES devices, branch INTEGER NOT NULL, counter INTEGER NOT NULL, hash TEXT NOT NULL,
      PRIMARY KEY (device, branch)) STRICT;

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

  /// Notes the app's id of each older receipt that is held, and lists those that were declined before they were posted.
  static func describeReceipts(in database: any SQLConnection) throws {
    let store = Store(sql: database)
    let rows: [Row] = try database.run(
      """
      SELECT hash FROM receipts WHERE reference IS NULL AND payment IS NULL AND status <> 'completed' ORDER BY sequence
      """)
    for row in rows {
      // One damaged row must not keep the whole database from opening.
      guard let receipt = try? store.receipts.find(hash: row.value(0)), (try? receipt.envelope.money()) != nil
      else { continue }
      try database.run(
        "UPDATE receipts SET reference = ? WHERE hash = ?", receipt.envelope.reference, receipt.hash)
      if receipt.status == .failed { try store.listAsDeclined(receipt, at: receipt.received) }
    }
  }

  /// Fills the three new columns in for the payments that are older than they are. The tables must be up to date.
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
