extension Schema {
  /// What the devices of roaming sites share, none of which the backend can read, and who is enrolled where.
  static let roaming: StaticString = """
    CREATE TABLE site_keyrings (
      site TEXT PRIMARY KEY REFERENCES sites, keyring TEXT NOT NULL, writer TEXT NOT NULL REFERENCES devices,
      revision INTEGER NOT NULL, state TEXT NOT NULL) STRICT;

    CREATE TABLE site_records (
      site TEXT NOT NULL REFERENCES sites, person TEXT NOT NULL REFERENCES people, part TEXT NOT NULL,
      tag TEXT NOT NULL, revision INTEGER NOT NULL, sealed BLOB NOT NULL, PRIMARY KEY (site, person, part)) STRICT;

    CREATE TABLE device_enrollments (
      device TEXT PRIMARY KEY REFERENCES devices, revision INTEGER, people BLOB NOT NULL) STRICT;
    """
}
