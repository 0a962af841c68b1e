extension Schema {
  /// Sites, each with its own roster; join codes for several devices; and the fleet's earlier keys.
  ///
  /// A fleet that exists becomes the site that `SiteRecord.first` describes.
  static let sites: StaticString = """
    CREATE TABLE sites (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, roaming INTEGER NOT NULL, managers_enroll INTEGER NOT NULL,
      account TEXT REFERENCES accounts, version INTEGER NOT NULL, revision TEXT NOT NULL,
      changed_version INTEGER NOT NULL) STRICT;
    INSERT INTO sites (id, name, roaming, managers_enroll, version, revision, changed_version)
      SELECT '0d6e4079e36703ebd37c00722f5891d2', 'main', 0, 0, version, 'first', 0 FROM roster
      WHERE EXISTS (SELECT 1 FROM people) OR EXISTS (SELECT 1 FROM join_codes)
        OR EXISTS (SELECT 1 FROM joined_devices);
    DROP TABLE roster;

    ALTER TABLE joined_devices ADD COLUMN site TEXT REFERENCES sites;
    UPDATE joined_devices SET site = (SELECT id FROM sites);
    CREATE INDEX joined_devices_by_site ON joined_devices (site);

    ALTER TABLE people ADD COLUMN site TEXT REFERENCES sites;
    ALTER TABLE people ADD COLUMN employee TEXT;
    ALTER TABLE people ADD COLUMN full_name TEXT;
    ALTER TABLE people ADD COLUMN number TEXT;
    ALTER TABLE people ADD COLUMN left_fleet INTEGER NOT NULL DEFAULT 0;
    UPDATE people SET site = (SELECT id FROM sites), employee = id, full_name = name,
      left_fleet = CASE WHEN departed IS NULL THEN 0 ELSE 1 END;
    CREATE INDEX people_by_site ON people (site);

    CREATE TABLE new_join_codes (
      id TEXT PRIMARY KEY, hash BLOB NOT NULL UNIQUE, name TEXT, site TEXT NOT NULL REFERENCES sites,
      admits INTEGER NOT NULL, created INTEGER NOT NULL, expires INTEGER NOT NULL, cancelled INTEGER) STRICT;
    INSERT INTO new_join_codes (id, hash, name, site, admits, created, expires, cancelled)
      SELECT id, hash, name, (SELECT id FROM sites), 1, created, expires, cancelled FROM join_codes;
    CREATE TABLE join_code_uses (
      code TEXT NOT NULL REFERENCES new_join_codes, device TEXT NOT NULL REFERENCES devices,
      spent INTEGER NOT NULL, PRIMARY KEY (code, device)) STRICT;
    CREATE INDEX join_code_uses_by_device ON join_code_uses (device);
    INSERT INTO join_code_uses SELECT id, device, spent FROM join_codes WHERE device IS NOT NULL;
    DROP TABLE join_codes;
    ALTER TABLE new_join_codes RENAME TO join_codes;

    ALTER TABLE device_health ADD COLUMN passed_over INTEGER;

    CREATE TABLE fleet_key_successions (
      sequence INTEGER PRIMARY KEY AUTOINCREMENT, retired BLOB NOT NULL, successor BLOB NOT NULL,
      signature BLOB NOT NULL) STRICT;
    """
}
