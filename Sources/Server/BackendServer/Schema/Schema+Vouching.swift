extension Schema {
  /// The person whom a device vouched for, on logins and keys, and the account that a person was linked to for that.
  /// A link from before this stays password-only: nobody had agreed that it could be spent from without one.
  static let vouching: StaticString = """
    ALTER TABLE families ADD COLUMN person TEXT;
    ALTER TABLE families ADD COLUMN branch INTEGER;
    ALTER TABLE enrollments ADD COLUMN person TEXT;
    ALTER TABLE people ADD COLUMN pays_from TEXT;
    CREATE INDEX enrollments_by_person ON enrollments (person, device);
    """

  /// The newest roster that a device has had with an empty queue, and the name of a site's account that a restore has lost.
  static let accountRights: StaticString = """
    ALTER TABLE device_health ADD COLUMN settled_roster INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sites ADD COLUMN lost_account TEXT;
    """
}
