extension Schema {
  /// Join codes, the roster, and what devices report.
  static let fleet: StaticString = """
    CREATE TABLE join_codes (
      id TEXT PRIMARY KEY, hash BLOB NOT NULL UNIQUE, name TEXT, created INTEGER NOT NULL,
      expires INTEGER NOT NULL, cancelled INTEGER, device TEXT REFERENCES devices, spent INTEGER) STRICT;

    CREATE TABLE joined_devices (device TEXT PRIMARY KEY REFERENCES devices, joined INTEGER NOT NULL) STRICT;

    CREATE TABLE roster (id INTEGER PRIMARY KEY, version INTEGER NOT NULL) STRICT;
    INSERT INTO roster VALUES (1, 1);

    CREATE TABLE people (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, account TEXT REFERENCES accounts,
      added INTEGER NOT NULL, departed INTEGER, departed_version INTEGER) STRICT;

    CREATE TABLE disabled_accounts (
      account TEXT PRIMARY KEY REFERENCES accounts, disabled INTEGER NOT NULL) STRICT;

    CREATE TABLE device_health (
      device TEXT PRIMARY KEY REFERENCES devices, reported INTEGER NOT NULL, version TEXT NOT NULL,
      anchor TEXT NOT NULL, reader TEXT NOT NULL, queued INTEGER NOT NULL, outcome_unknown INTEGER NOT NULL,
      roster INTEGER, technicians INTEGER NOT NULL) STRICT;

    CREATE TABLE audit_logs (
      device TEXT PRIMARY KEY REFERENCES devices, position INTEGER NOT NULL, sequence INTEGER NOT NULL,
      hash TEXT NOT NULL, seal TEXT NOT NULL, touches BLOB NOT NULL) STRICT;

    CREATE TABLE audit_entries (
      device TEXT NOT NULL REFERENCES devices, position INTEGER NOT NULL, hash TEXT NOT NULL, entry BLOB NOT NULL,
      PRIMARY KEY (device, position), UNIQUE (device, hash)) STRICT;

    CREATE TABLE audit_breaks (
      device TEXT NOT NULL REFERENCES devices, fault TEXT NOT NULL, entry INTEGER NOT NULL, found INTEGER NOT NULL,
      PRIMARY KEY (device, fault, entry)) STRICT;

    CREATE TABLE audit_people (
      device TEXT NOT NULL REFERENCES devices, person TEXT NOT NULL REFERENCES people, operator TEXT NOT NULL,
      PRIMARY KEY (device, person)) STRICT;
    """

  /// The names that people on the roster had before `roster set --name`.
  static let formerNames: StaticString = """
    CREATE TABLE former_names (
      person TEXT NOT NULL REFERENCES people, name TEXT NOT NULL, PRIMARY KEY (person, name)) STRICT;
    """
}
