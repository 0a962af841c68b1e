extension Schema {
  /// The administrators of the web page, their sessions, and who did what.
  static let administrators: StaticString = """
    CREATE TABLE administrators (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, folded_name TEXT NOT NULL UNIQUE, password TEXT NOT NULL,
      added INTEGER NOT NULL) STRICT;

    CREATE TABLE admin_sessions (
      hash BLOB PRIMARY KEY, administrator TEXT NOT NULL REFERENCES administrators ON DELETE CASCADE,
      opened INTEGER NOT NULL, used INTEGER NOT NULL) STRICT;

    CREATE TABLE admin_actions (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, time INTEGER NOT NULL,
      actor TEXT NOT NULL, via TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL,
      details TEXT NOT NULL) STRICT;
    """

  /// Administrators' passkeys, and log entries that each stand for many failed sign-ins.
  static let passkeys: StaticString = """
    ALTER TABLE administrators ADD COLUMN passkey TEXT NOT NULL DEFAULT 'optional';

    CREATE TABLE admin_passkeys (
      id BLOB PRIMARY KEY, administrator TEXT NOT NULL REFERENCES administrators ON DELETE CASCADE,
      name TEXT NOT NULL, origin TEXT NOT NULL, public_key BLOB NOT NULL, counter INTEGER NOT NULL,
      backup_eligible INTEGER NOT NULL, added INTEGER NOT NULL, used INTEGER) STRICT;
    CREATE INDEX admin_passkeys_by_administrator ON admin_passkeys (administrator);

    ALTER TABLE admin_actions ADD COLUMN attempts INTEGER;
    CREATE INDEX admin_failures_by_time ON admin_actions (time) WHERE attempts IS NOT NULL;
    """

  /// Administrators who see only some sites, and the site that an entry of the log concerns.
  static let adminSites: StaticString = """
    ALTER TABLE administrators ADD COLUMN all_sites INTEGER NOT NULL DEFAULT 1;
    CREATE TABLE admin_sites (
      administrator TEXT NOT NULL REFERENCES administrators ON DELETE CASCADE,
      site TEXT NOT NULL REFERENCES sites, PRIMARY KEY (administrator, site)) STRICT;
    CREATE VIEW admin_devices AS SELECT administrator, device FROM admin_sites JOIN joined_devices USING (site);

    ALTER TABLE admin_actions ADD COLUMN site TEXT;
    """
}
