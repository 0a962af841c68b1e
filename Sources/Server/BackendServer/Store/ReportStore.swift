import Audit
import BackendWire
import SQLite
import ThumblatchModel

/// What devices report: their health and their audit logs.
struct ReportStore {
  let sql: any SQLConnection

  func save(_ health: DeviceAPI.Health, of device: DeviceRecord, at now: Moment) throws {
    let settled: Int64 = max(try settledRoster(of: device), health.queued == 0 ? health.roster ?? 0 : 0)
    try sql.run(
      """
      INSERT INTO device_health (device, reported, version, anchor, reader, queued, outcome_unknown, roster, technicians,
        passed_over, settled_roster)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (device) DO UPDATE SET reported = excluded.reported, version = excluded.version,
        anchor = excluded.anchor, reader = excluded.reader, queued = excluded.queued,
        outcome_unknown = excluded.outcome_unknown, roster = excluded.roster, technicians = excluded.technicians,
        passed_over = excluded.passed_over, settled_roster = excluded.settled_roster
      """, device.id, now, health.version, health.anchor, health.reader, health.queued, health.outcomeUnknown,
      health.roster, health.technicians, health.passedOver, settled)
  }

  /// The highest version of the roster that the device has ever reported together with an empty queue, or 0.
  func settledRoster(of device: DeviceRecord) throws -> Int64 {
    try sql.run("SELECT settled_roster FROM device_health WHERE device = ?", device.id).first?.value(0) ?? 0
  }

  func health(of device: DeviceRecord) throws -> (health: DeviceAPI.Health, reported: Moment)? {
    guard
      let row = try sql.run(
        """
        SELECT version, anchor, reader, queued, outcome_unknown, roster, technicians, reported, passed_over
        FROM device_health WHERE device = ?
        """, device.id
      ).first
    else { return nil }
    let health = try DeviceAPI.Health(
      version: row.value(0), anchor: row.value(1), reader: row.value(2), queued: row.value(3),
      outcomeUnknown: row.value(4), roster: row.value(5), technicians: row.value(6), passedOver: row.value(8))
    return (health, try row.value(7))
  }

  func auditLog(of device: DeviceRecord) throws -> AuditLogRecord {
    guard
      let row = try sql.run(
        "SELECT position, sequence, hash, seal, touches FROM audit_logs WHERE device = ?", device.id
      ).first
    else { return AuditLogRecord() }
    return try AuditLogRecord(
      position: row.value(0), head: AuditHead(sequence: row.value(1), hash: row.value(2)), seal: row.value(3),
      touches: row.value(4))
  }

  /// Saves where the log has got to and when, and drops all but its last `bytes` of entries.
  func save(_ log: AuditLogRecord, of device: DeviceRecord, at now: Moment, keeping bytes: Int64) throws {
    try sql.run(
      """
      INSERT INTO audit_logs (device, position, sequence, hash, seal, touches) VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT (device) DO UPDATE SET position = excluded.position, sequence = excluded.sequence,
        hash = excluded.hash, seal = excluded.seal, touches = excluded.touches
      """, device.id, log.position, log.head.sequence, log.head.hash, log.seal, log.touches)
    try sql.run(
      """
      INSERT INTO audit_hours (device, hour, position, received) VALUES (?, ?, ?, ?)
      ON CONFLICT (device, hour) DO UPDATE SET position = excluded.position, received = excluded.received
      """, device.id, now.unixSeconds / 3600, log.position, now)
    try dropAuditEntries(of: device.id, before: log.position - bytes)
  }

  /// Drops the oldest hour of one device's entries, if all of it arrived by `limit`. Returns false if there is none.
  func dropOldestAuditHour(receivedBy limit: Moment) throws -> Bool {
    guard
      let row = try sql.run(
        "SELECT device, hour, position FROM audit_hours WHERE received <= ? ORDER BY received LIMIT 1", limit
      ).first
    else { return false }
    let (device, hour): (String, Int64) = try (row.value(0), row.value(1))
    try dropAuditEntries(of: device, before: row.value(2))
    try sql.run("DELETE FROM audit_hours WHERE device = ? AND hour = ?", device, hour)
    return true
  }

  private func dropAuditEntries(of device: String, before position: Int64) throws {
    try sql.run("DELETE FROM audit_entries WHERE device = ? AND position < ?", device, position)
  }

  /// Returns false if the device's log has that hash already.
  func addAuditEntry(_ entry: Bytes, hash: String, at position: Int64, of device: DeviceRecord) throws -> Bool
  {
    try !sql.run(
      """
      INSERT INTO audit_entries (device, position, hash, entry) VALUES (?, ?, ?, ?)
      ON CONFLICT DO NOTHING RETURNING 1
      """, device.id, position, hash, entry
    ).isEmpty
  }

  /// The newest `limit` entries, oldest first.
  func auditEntries(of device: DeviceRecord, limit: Int) throws -> [AuditEntry] {
    try sql.run(
      "SELECT entry FROM audit_entries WHERE device = ? ORDER BY position DESC LIMIT ?", device.id,
      Int64(limit)
    ).reversed().map { try $0.json(0) }
  }

  /// Returns false if this break was recorded before.
  func add(_ fault: AuditBreak, of device: DeviceRecord) throws -> Bool {
    try !sql.run(
      """
      INSERT INTO audit_breaks (device, fault, entry, found) VALUES (?, ?, ?, ?)
      ON CONFLICT DO NOTHING RETURNING 1
      """, device.id, fault.fault.rawValue, fault.entry, fault.found
    ).isEmpty
  }

  /// Oldest first.
  func auditBreaks(of device: DeviceRecord) throws -> [AuditBreak] {
    try sql.run(
      "SELECT fault, entry, found FROM audit_breaks WHERE device = ? ORDER BY found, entry", device.id
    ).map { row in
      guard let fault = AuditFault.Kind(rawValue: try row.value(0)) else { throw damage(to: "record") }
      return try AuditBreak(fault: fault, entry: row.value(1), found: row.value(2))
    }
  }

  /// Records which person on the roster one of the device's operators is. Does nothing if there is no such person.
  func link(operator id: String, toPerson person: String, on device: DeviceRecord) throws {
    guard try !sql.run("SELECT 1 FROM people WHERE id = ?", person).isEmpty else { return }
    try sql.run(
      """
      INSERT INTO audit_people (device, person, operator) VALUES (?, ?, ?)
      ON CONFLICT (device, person) DO UPDATE SET operator = excluded.operator
      """, device.id, person, id)
  }

  /// The roster's names for the device's operators, by operator id.
  func operatorNames(on device: DeviceRecord) throws -> [String: String] {
    try sql.run(
      "SELECT operator, name FROM audit_people JOIN people ON id = person WHERE device = ?", device.id
    ).reduce(into: [:]) { $0[try $1.value(0, as: String.self)] = try $1.value(1, as: String.self) }
  }
}
