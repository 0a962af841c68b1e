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
}
