import BackendWire
import ThumblatchModel

/// What devices have reported.
extension Books {
  /// Of one device or of all, oldest first.
  public func standings(of id: String?) throws -> [DeviceStanding] {
    try snapshot { store in
      try (id.map { [try Self.device($0, in: store)] } ?? store.devices()).map { device in
        let (report, log) = (try store.health(of: device), try store.auditLog(of: device))
        return DeviceStanding(
          device: device, joined: try store.joined(device: device.id), health: report?.health,
          reported: report?.reported, touches: log.touches.count, misses: log.touches.count { $0 == 1 },
          lastEntry: log.head.sequence, breaks: try store.auditBreaks(of: device))
      }
    }
  }

  /// The newest `limit` entries.
  public func auditLog(of id: String, limit: Int) throws -> AuditExtract {
    try snapshot { store in
      let device: DeviceRecord = try Self.device(id, in: store)
      let seal: String = try store.auditLog(of: device).seal
      return try AuditExtract(
        entries: store.auditEntries(of: device, limit: limit), names: store.operatorNames(on: device),
        breaks: store.auditBreaks(of: device), seal: seal.isEmpty ? nil : seal)
    }
  }
}
