import BackendWire
import HTTP
import ThumblatchModel

/// The calls by which a device shares fingers and PINs with its site.
extension DeviceClient {
  public func overview() async throws -> DeviceAPI.SiteOverview {
    try await askAsDevice(.get, DeviceAPI.Path.site, mayBeLong: true).reading { answer in
      guard answer.code != "SITE_NOT_ROAMING" else {
        throw ThumblatchError(.notPermitted, answer.explaining("The backend refused."))
      }
      return try answer.success()
    }
  }

  public func read(_ names: [DeviceAPI.RecordName]) async throws -> [DeviceAPI.SealedRecord] {
    try await askAsDevice(
      .post(.json(DeviceAPI.RecordsRead(names: names))), DeviceAPI.Path.siteRead, mayBeLong: true
    ).reading { try $0.success(DeviceAPI.Records.self).records }
  }

  public func write(_ keyring: DeviceAPI.KeyringWrite) async throws -> Bool {
    try await askAsDevice(.put(.json(keyring)), DeviceAPI.Path.siteKeyring).success(DeviceAPI.Written.self)
      .stored
  }

  public func write(_ records: DeviceAPI.RecordsWrite) async throws -> Bool {
    try await askAsDevice(.put(.json(records)), DeviceAPI.Path.siteRecords).success(DeviceAPI.Written.self)
      .stored
  }

  public func report(_ enrollments: DeviceAPI.Enrollments) async throws {
    try await askAsDevice(.put(.json(enrollments)), DeviceAPI.Path.enrollments).requireSuccess()
  }
}
