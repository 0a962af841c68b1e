extension Schema {
  /// For each hour in which a device sent entries of its audit log, the position that its log had reached and when. The
  /// entries that are there already count as received when their device was last seen.
  static let auditAges: StaticString = """
    CREATE TABLE audit_hours (
      device TEXT NOT NULL REFERENCES devices, hour INTEGER NOT NULL, position INTEGER NOT NULL,
      received INTEGER NOT NULL, PRIMARY KEY (device, hour)) STRICT;
    CREATE INDEX audit_hours_by_age ON audit_hours (received);

    INSERT INTO audit_hours (device, hour, position, received)
      SELECT device, last_seen / 3600000, position, last_seen FROM audit_logs JOIN devices ON id = device;
    """
}
