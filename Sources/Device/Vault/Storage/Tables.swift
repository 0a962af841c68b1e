import SQLite
import ThumblatchModel

/// The vault's SQL. Apart from the header, it only ever sees sealed bytes.
struct Tables {
  /// `PRAGMA user_version`. It covers the tables and everything that is sealed in them. Formats 2 and 3 only add
  /// tables, and members that may be absent, so the older ones are read as they are.
  static let format: Int64 = 3
  private static let stamp: StaticString = "PRAGMA user_version = 3"

  struct Header {
    let vaultID: String
    let anchor: AnchorKind
    var keybag: Bytes
    var link: Bytes
  }

  let file: DatabaseFile
  var database: Database { file.database }

  init(path: String, create: Bool) throws {
    file = try DatabaseFile(path: path, create: create)
    if !create { try checkFormat() }
  }

  func storedFormat() throws -> Int64 { try file.number("PRAGMA user_version") }

  /// Belongs in each transaction that seals something, since an older program would drop what it does not know.
  func stampFormat() throws {
    guard try storedFormat() != Self.format else { return }
    try createHistory()
    try createApprovals()
    try database.execute(Self.stamp)
  }

  private func checkFormat() throws {
    let found: Int64 = try storedFormat()
    guard found <= Self.format else {
      throw ThumblatchError(
        .vaultUnavailable,
        "The vault has format \(found), and this thumblatch reads up to \(Self.format). Install a newer version."
      )
    }
    guard found >= 1 else { throw ThumblatchError.damage("vault.db is empty or is not a vault") }
  }

  func create(vaultID: String, anchor: AnchorKind) throws {
    try database.execute(
      """
      CREATE TABLE vault (
        id TEXT NOT NULL, anchor TEXT NOT NULL, keybag BLOB NOT NULL, link BLOB NOT NULL, openings INTEGER NOT NULL);
      CREATE TABLE bags (owner TEXT PRIMARY KEY, sealed BLOB NOT NULL);
      CREATE TABLE rows (id TEXT PRIMARY KEY, sealed BLOB NOT NULL);
      CREATE TABLE payments (number INTEGER PRIMARY KEY, lookup TEXT NOT NULL UNIQUE, sealed BLOB NOT NULL);
      CREATE TABLE audit (sequence INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
      """)
    try stampFormat()
    try database.run("INSERT INTO vault VALUES (?, ?, x'', x'', 0)", vaultID, anchor.rawValue)
  }

  func header() throws -> Header {
    guard let row = try database.run("SELECT id, anchor, keybag, link FROM vault").first,
      let anchor = AnchorKind(rawValue: try row.value(1))
    else { throw ThumblatchError.damage("Its header is missing") }
    return try Header(vaultID: row.value(0), anchor: anchor, keybag: row.value(2), link: row.value(3))
  }

  func write(_ header: Header) throws {
    try database.run("UPDATE vault SET keybag = ?, link = ?", header.keybag, header.link)
  }

  func bags() throws -> [String: Bytes] {
    try database.run("SELECT owner, sealed FROM bags").reduce(into: [:]) {
      $0[try $1.value(0)] = try $1.value(1)
    }
  }

  /// Nil deletes it.
  func write(bag sealed: Bytes?, of owner: String) throws {
    if let sealed {
      try database.run(
        "INSERT INTO bags VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sealed = ?2", owner, sealed)
    } else {
      try database.run("DELETE FROM bags WHERE owner = ?", owner)
    }
  }

  func row(_ id: String) throws -> Bytes? {
    try database.run("SELECT sealed FROM rows WHERE id = ?", id).first?.value(0, as: Bytes.self)
  }

  func insert(row sealed: Bytes, id: String) throws {
    try database.run("INSERT INTO rows VALUES (?, ?)", id, sealed)
  }
  func delete(row id: String) throws { try database.run("DELETE FROM rows WHERE id = ?", id) }

  func payment(_ lookup: String) throws -> Bytes? {
    try database.run("SELECT sealed FROM payments WHERE lookup = ?", lookup).first?.value(0, as: Bytes.self)
  }

  /// The next few, from the index by which `payment` finds them.
  func paymentLookups(after last: String) throws -> [String] {
    try database.run("SELECT lookup FROM payments WHERE lookup > ? ORDER BY lookup LIMIT 1000", last)
      .map { try $0.value(0) }
  }

  func write(payment sealed: Bytes, lookup: String, user: UInt32) throws {
    let isNew: Bool = try paymentRow(lookup) == nil
    try database.run(
      "INSERT INTO payments (lookup, sealed) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sealed = ?2", lookup,
      sealed)
    if isNew { try index(payment: lookup, user: user) }
  }

  func write(auditEntry sealed: Bytes, sequence: Int64) throws {
    try database.run("INSERT OR REPLACE INTO audit VALUES (?, ?)", sequence, sealed)
  }

  func dropAuditEntries(upTo sequence: Int64) throws {
    try database.run("DELETE FROM audit WHERE sequence <= ?", sequence)
  }

  func dropAuditEntries(after sequence: Int64) throws {
    try database.run("DELETE FROM audit WHERE sequence > ?", sequence)
  }

  func countAuditEntries(after sequence: Int64) throws -> Int64 {
    try database.run("SELECT count(*) FROM audit WHERE sequence > ?", sequence).first?.value(0) ?? 0
  }

  func auditEntries(after sequence: Int64, limit: Int) throws -> [(sequence: Int64, sealed: Bytes)] {
    try database.run(
      "SELECT sequence, sealed FROM audit WHERE sequence > ? ORDER BY sequence LIMIT ?", sequence,
      Int64(limit)
    ).map { try ($0.value(0), $0.value(1)) }
  }

  /// Newest first, and a few, in case the newest is damaged.
  func lastAuditEntries() throws -> [(sequence: Int64, sealed: Bytes)] {
    try database.run("SELECT sequence, sealed FROM audit ORDER BY sequence DESC LIMIT 16").map {
      try ($0.value(0), $0.value(1))
    }
  }
}
