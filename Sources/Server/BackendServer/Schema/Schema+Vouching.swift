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
}
