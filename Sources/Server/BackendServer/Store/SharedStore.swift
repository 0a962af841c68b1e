import BackendWire
import SQLite
import ThumblatchModel

/// A roaming site's keyring, with how far its records have got.
struct SharedHead {
  var keyring: String
  /// The device that put it there.
  var writer: String
  /// It rises with each change to anyone's credentials.
  var revision: Int64
  /// It is new at every write.
  var state: String
}

/// What the devices of roaming sites keep here for each other, and what each device says is enrolled on it.
struct SharedStore {
  let sql: any SQLConnection

  func head(of site: SiteRecord) throws -> SharedHead? {
    try sql.run("SELECT keyring, writer, revision, state FROM site_keyrings WHERE site = ?", site.id).first
      .map {
        try SharedHead(keyring: $0.value(0), writer: $0.value(1), revision: $0.value(2), state: $0.value(3))
      }
  }

  /// The same as the head's, without reading the keyring.
  func state(of site: SiteRecord) throws -> String? {
    try sql.run("SELECT state FROM site_keyrings WHERE site = ?", site.id).first?.value(0)
  }

  func save(_ head: SharedHead, of site: SiteRecord) throws {
    try sql.run(
      """
      INSERT INTO site_keyrings (site, keyring, writer, revision, state) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT (site) DO UPDATE SET keyring = excluded.keyring, writer = excluded.writer,
        revision = excluded.revision, state = excluded.state
      """, site.id, head.keyring, head.writer, head.revision, head.state)
  }

  func revokedDevices(at site: SiteRecord) throws -> [String] {
    try sql.run(
      """
      SELECT devices.id FROM joined_devices JOIN devices ON devices.id = device
      WHERE site = ? AND revoked IS NOT NULL ORDER BY devices.id
      """, site.id
    ).map { try $0.value(0) }
  }

  /// The tag of each record, and the revision in which it was written.
  func versions(at site: SiteRecord) throws -> [DeviceAPI.RecordName: (tag: String, revision: Int64)] {
    try sql.run("SELECT person, part, tag, revision FROM site_records WHERE site = ?", site.id)
      .reduce(into: [:]) {
        try $0[DeviceAPI.RecordName($1.value(0), $1.keyword(1))] = ($1.value(2), $1.value(3))
      }
  }

  func record(_ name: DeviceAPI.RecordName, at site: SiteRecord) throws -> DeviceAPI.SealedRecord? {
    try sql.run(
      "SELECT tag, sealed FROM site_records WHERE site = ? AND person = ? AND part = ?", site.id, name.person,
      name.part.rawValue
    ).first.map { try DeviceAPI.SealedRecord(name, tag: $0.value(0), sealed: $0.value(1)) }
  }

  func save(_ record: DeviceAPI.SealedRecord, at site: SiteRecord, in revision: Int64) throws {
    try sql.run(
      """
      INSERT INTO site_records (site, person, part, tag, revision, sealed) VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT (site, person, part) DO UPDATE SET tag = excluded.tag, revision = excluded.revision,
        sealed = excluded.sealed
      """, site.id, record.name.person, record.name.part.rawValue, record.tag, revision, record.sealed.bytes)
  }

  func save(_ enrollments: DeviceAPI.Enrollments, of device: DeviceRecord) throws {
    try sql.run(
      """
      INSERT INTO device_enrollments (device, revision, people) VALUES (?, ?, ?)
      ON CONFLICT (device) DO UPDATE SET revision = excluded.revision, people = excluded.people
      """, device.id, enrollments.revision, JSON.encode(enrollments.people))
  }

  /// What each of the site's devices last reported, in the order of their names. Revoked ones are among them.
  func enrollments(at site: SiteRecord) throws
    -> [(id: String, name: String?, isRevoked: Bool, report: DeviceAPI.Enrollments)]
  {
    try sql.run(
      """
      SELECT devices.id, devices.name, revoked, revision, people
      FROM joined_devices JOIN devices ON devices.id = joined_devices.device
        JOIN device_enrollments ON device_enrollments.device = devices.id
      WHERE site = ? ORDER BY COALESCE(devices.name, ''), devices.id
      """, site.id
    ).map {
      try (
        $0.value(0), $0.value(1), !$0.isNull(2),
        DeviceAPI.Enrollments(revision: $0.value(3), people: $0.json(4))
      )
    }
  }
}
