import Audit
import BackendWire
import Cryptography
import ThumblatchModel

/// A shop, a warehouse or any other place whose devices follow one roster.
public struct SiteRecord: Sendable {
  /// The site of a fleet whose administrator has named none.
  public static let first: SiteRecord = SiteRecord(id: id(forName: "main"), name: "main")

  public let id: String
  public internal(set) var name: String
  public internal(set) var isRoaming: Bool = false
  /// Whether its managers may enroll its ordinary operators.
  public internal(set) var managersEnroll: Bool = false
  /// The name of the account from which it pays, if it has one of its own.
  public internal(set) var account: String?
  var accountID: String?
  /// Of its roster.
  public internal(set) var version: Int64 = 0
  var revision: String = newID()
  /// The roster's version in which the site itself was last changed.
  var changedIn: Int64 = 0

  var entry: Roster.Site {
    Roster.Site(
      id: id, name: name, roaming: isRoaming, managersEnroll: managersEnroll, account: accountID)
  }

  /// The id comes from the site's first name, so a site that is added again after a restore is the one that its
  /// devices know.
  static func id(forName name: String) -> String {
    Bytes(sha256(Bytes(name.lowercased().utf8)).prefix(16)).hex
  }

  /// Names are compared as people's are.
  func isCalled(_ text: String) -> Bool { (try? OperatorName(text) == OperatorName(name)) == true }
}

/// All that is kept of a join code, beside its hash.
public struct JoinCodeRecord: Sendable {
  public enum State: String, Keyword {
    case open, spent, expired, cancelled
  }

  public let id: String
  /// For the device that spends it. Several devices each get a number after it.
  public let name: String?
  /// The id of the site that its devices join.
  public let site: String
  /// How many devices it lets in.
  public let admits: Int
  public let created: Moment
  public let expires: Moment
  public internal(set) var cancelled: Moment?
  /// The devices that have used it, oldest first.
  public internal(set) var devices: [String] = []

  /// The device that used it last.
  public var device: String? { devices.last }

  public var state: State {
    devices.count >= admits ? .spent : cancelled != nil ? .cancelled : expires <= .now ? .expired : .open
  }
}

/// Someone on one site's roster. An employee of several sites has a record at each.
public struct PersonRecord: Sendable {
  /// By which the site's devices know them. It is not used again once they have left the site.
  public let id: String
  /// The site's id.
  public let site: String
  /// It is the same in each of one employee's records.
  public internal(set) var employee: String
  /// As the site's devices call them: `fullName`, with their number after it if a namesake was there first.
  public internal(set) var name: OperatorName
  public internal(set) var fullName: OperatorName
  public internal(set) var number: StaffNumber?
  public internal(set) var role: Role
  /// The name of the account that is disabled when they leave their last site.
  public internal(set) var account: String?
  public let added: Moment
  public internal(set) var left: Moment?
  /// The roster's version in which they left.
  var leftIn: Int64?
  /// Whether they then worked at no other site.
  public internal(set) var hasLeftFleet: Bool = false
  /// The roster's version in which they were last changed.
  var changedIn: Int64 = 0
  /// The id of `account`, if the administrator has named it while they worked at this site. Only then may the site's
  /// devices spend from it without its password.
  public internal(set) var paysFrom: String?

  var entry: Roster.Person {
    Roster.Person(
      id: id, name: name, number: number, role: role, left: leftIn, account: left == nil ? paysFrom : nil)
  }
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
  public let site: SiteRecord?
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
