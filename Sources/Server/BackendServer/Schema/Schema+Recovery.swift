extension Schema {
  /// What it takes to catch up after a restore, and to tell a device from its clone. A receipt may now be an online
  /// one, lack a signature, or be by a key that is not registered.
  static let recovery: StaticString = """
    CREATE TABLE new_receipts (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE,
      device TEXT NOT NULL REFERENCES devices, previous TEXT, key TEXT NOT NULL,
      credential BLOB, public_key BLOB, client_data BLOB NOT NULL, authenticator_data BLOB, signature BLOB,
      members BLOB NOT NULL, received INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT, payment TEXT,
      claimed TEXT, claimed_account TEXT, claimed_payment TEXT) STRICT;
    INSERT INTO new_receipts (hash, device, previous, key, credential, public_key, client_data, authenticator_data,
      signature, members, received, status, reason, payment)
    SELECT hash, receipts.device, previous, key, credential, public_key, client_data, authenticator_data,
      signature, members, received, status, reason, payment
    FROM receipts JOIN enrollments USING (credential) ORDER BY sequence;
    CREATE TABLE new_chain_flags (
      receipt TEXT NOT NULL REFERENCES new_receipts (hash), kind TEXT NOT NULL, other TEXT NOT NULL,
      PRIMARY KEY (receipt, kind)) STRICT;
    INSERT INTO new_chain_flags SELECT receipt, kind, other FROM chain_flags;
    DROP TABLE chain_flags;
    DROP TABLE receipts;
    ALTER TABLE new_receipts RENAME TO receipts;
    ALTER TABLE new_chain_flags RENAME TO chain_flags;
    CREATE INDEX receipts_by_previous ON receipts (device, previous);
    CREATE INDEX receipts_by_key ON receipts (key);
    CREATE INDEX receipts_held ON receipts (device) WHERE status = 'pending';
    CREATE INDEX receipts_held_by_account ON receipts (claimed_account) WHERE status = 'pending';
    CREATE INDEX receipts_held_by_payment ON receipts (claimed_payment) WHERE status = 'pending';

    CREATE TABLE restore_signs (
      kind TEXT NOT NULL, id TEXT NOT NULL, seen INTEGER NOT NULL, PRIMARY KEY (kind, id)) STRICT;
    CREATE TABLE advance_revocations (
      kind TEXT NOT NULL, id TEXT NOT NULL, revoked INTEGER NOT NULL, PRIMARY KEY (kind, id)) STRICT;

    CREATE TABLE device_branches (
      device TEXT NOT NULL REFERENCES devices, number INTEGER NOT NULL, run TEXT NOT NULL, previous_run TEXT,
      began INTEGER NOT NULL, changed INTEGER NOT NULL, seen INTEGER NOT NULL, is_clone INTEGER NOT NULL, mark TEXT,
      PRIMARY KEY (device, number)) STRICT;
    ALTER TABLE device_tokens ADD COLUMN branch INTEGER;
    CREATE INDEX device_tokens_by_device ON device_tokens (device);
    CREATE INDEX join_codes_by_device ON join_codes (device);

    ALTER TABLE people ADD COLUMN changed_version INTEGER NOT NULL DEFAULT 0;
    UPDATE people SET changed_version = (SELECT version FROM roster);
    """
}
