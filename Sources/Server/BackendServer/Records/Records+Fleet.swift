import Audit
import BackendWire
import ThumblatchModel

/// All that is kept of a join code, beside its hash.
public struct JoinCodeRecord: Sendable {
  public enum State: String, Keyword {
    case open, spent, expired, cancelled
  }

  public let id: String
  /// For the device that spends it.
  public let name: String?
  public let created: Moment
  public let expires: Moment
  public internal(set) var cancelled: Moment?
  /// The device that spent it.
  public internal(set) var device: String?
  public internal(set) var spent: Moment?

  public var state: State {
    spent != nil ? .spent : cancelled != nil ? .cancelled : expires <= .now ? .expired : .open
  }
}

/// Someone on the roster.
public struct PersonRecord: Sendable {
  public let id: String
  public internal(set) var name: OperatorName
  public internal(set) var role: Role
  /// The name of the account that is disabled when they leave.
  public internal(set) var account: String?
  public let added: Moment
  public internal(set) var left: Moment?
  /// The roster's version in which they left.
  var leftIn: Int64?
  /// The roster's version in which they were last changed.
  var changedIn: Int64 = 0

  var entry: Roster.Person { Roster.Person(id: id, name: name, role: role, left: leftIn) }
}

/// Where a device's audit log has got to.
struct AuditLogRecord {
  /// The bytes of all the entries that were ever taken.
  var position: Int64 = 0
  var head: AuditHead = .origin
  /// The device's seal over `head`, as JSON.
  var seal: String = ""
  /// The last touches, oldest first: 1 for a miss, and 0 for a match.
  var touches: Bytes = []
}

/// A place where a device's log is not one chain.
public struct AuditBreak: Sendable {
  public let fault: AuditFault.Kind
  /// The number of the first entry at fault, or 0 where none can be named.
  public let entry: Int64
  public let found: Moment
}

/// What the backend knows of a device as a part of the fleet.
public struct DeviceStatus: Sendable {
  public let device: DeviceRecord
  /// Nil for a device that only registered with a login.
  public let joined: Moment?
  public let health: DeviceAPI.Health?
  public let reported: Moment?
  /// How many of its last touches the log shows, and how many of those were misses.
  public let touches: Int
  public let misses: Int
  /// The number of the last audit entry that came.
  public let lastEntry: Int64
  /// Oldest first.
  public let breaks: [AuditBreak]
}

/// The end of a device's audit log.
public struct AuditExtract: Sendable {
  /// In the order in which they came.
  public let entries: [AuditEntry]
  /// By operator id, for those who are or were on the roster.
  public let names: [String: String]
  public let breaks: [AuditBreak]
  /// The newest, as JSON.
  public let seal: String?
}
