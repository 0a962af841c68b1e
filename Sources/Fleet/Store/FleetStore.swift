import Audit
import BackendWire
import ThumblatchModel

/// Join codes, the roster, and what devices report.
protocol FleetStore: AnyObject {
  func add(_ code: JoinCodeRecord, hash: TokenHash) throws
  /// What became of it.
  func save(_ code: JoinCodeRecord) throws
  /// Finds an expired one too.
  func joinCode(_ hash: TokenHash) throws -> JoinCodeRecord?
  /// Oldest first.
  func joinCodes() throws -> [JoinCodeRecord]

  /// The first time counts.
  func markJoined(_ device: DeviceRecord, at now: Moment) throws
  func joined(device id: String) throws -> Moment?
  /// Of the devices that have joined and are not revoked.
  func fleetPushAddresses() throws -> [String?]

  func rosterVersion() throws -> Int64
  func saveRosterVersion(_ version: Int64) throws
  /// Leavers too, oldest first.
  func people() throws -> [PersonRecord]
  func save(_ person: PersonRecord) throws

  func isDisabled(account id: String) throws -> Bool
  /// Nil enables it.
  func setDisabled(_ account: Account, since: Moment?) throws

  func save(_ health: DeviceAPI.Health, of device: DeviceRecord, at now: Moment) throws
  func health(of device: DeviceRecord) throws -> (health: DeviceAPI.Health, reported: Moment)?

  func auditLog(of device: DeviceRecord) throws -> AuditLogRecord
  /// Drops the entries that end more than `bytes` before it.
  func save(_ log: AuditLogRecord, of device: DeviceRecord, keeping bytes: Int64) throws
  /// False if the device's log has that hash already.
  func addAuditEntry(_ entry: Bytes, hash: String, at position: Int64, of device: DeviceRecord) throws -> Bool
  /// The newest, oldest first.
  func auditEntries(of device: DeviceRecord, limit: Int) throws -> [AuditEntry]
  /// False if it was known.
  func add(_ fault: AuditBreak, of device: DeviceRecord) throws -> Bool
  /// Oldest first.
  func auditBreaks(of device: DeviceRecord) throws -> [AuditBreak]
  /// Does nothing if the roster has no such person.
  func link(operator id: String, toPerson person: String, on device: DeviceRecord) throws
  /// By operator id.
  func operatorNames(on device: DeviceRecord) throws -> [String: String]
}
