import BackendWire
import ThumblatchModel

/// What devices have reported.
public struct ReportAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// Of one device or of all, oldest first.
  public func statuses(of id: String?) throws -> [DeviceStatus] {
    try database.snapshot { store in
      try (id.map { [try store.devices.require(id: $0)] } ?? store.devices.all()).map { device in
        let (report, log) = (try store.reports.health(of: device), try store.reports.auditLog(of: device))
        return DeviceStatus(
          device: device, joined: try store.devices.joined(device: device.id),
          site: try store.sites.of(device: device.id), health: report?.health,
          reported: report?.reported, touches: log.touches.count, misses: log.touches.count { $0 == 1 },
          lastEntry: log.head.sequence, breaks: try store.reports.auditBreaks(of: device))
      }
    }
  }

  /// The newest `limit` entries.
  public func auditLog(of id: String, limit: Int) throws -> AuditExtract {
    try database.snapshot { store in
      let device: DeviceRecord = try store.devices.require(id: id)
      let seal: String = try store.reports.auditLog(of: device).seal
      return try AuditExtract(
        entries: store.reports.auditEntries(of: device, limit: limit),
        names: store.reports.operatorNames(on: device),
        breaks: store.reports.auditBreaks(of: device), seal: seal.isEmpty ? nil : seal)
    }
  }
}
