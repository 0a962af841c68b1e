import Cryptography
import ThumblatchModel

extension DeviceAPI.Path {
  public static let site: String = "/device/v1/site"
  public static let siteKeyring: String = "/device/v1/site/keyring"
  public static let siteRecords: String = "/device/v1/site/records"
  public static let siteRead: String = "/device/v1/site/records/read"
  public static let enrollments: String = "/device/v1/enrollments"
}

/// The calls by which a site's devices share fingers and PINs. The backend can read none of what they share.
extension DeviceAPI {
  /// The longest body of a call on this page. Reverse proxies take this much unless they are told otherwise.
  public static let siteBodyBytes: Int = 1_000_000

  /// The answer to `GET site`.
  public struct SiteOverview: Codable, Sendable {
    public let site: String
    /// It rises with each change to anyone's credentials.
    public let revision: Int64
    /// It differs after any change to this answer but the roster's. The list of orders has it too.
    public let state: String
    public let keyring: String?
    /// The device that put that keyring there has been revoked.
    public var writerIsRevoked: Bool?
    /// The ids of the site's revoked devices.
    public let revoked: [String]
    /// Everyone who works at the site.
    public let people: [Listing]

    public init(
      site: String, revision: Int64, state: String, keyring: String?, revoked: [String], people: [Listing]
    ) {
      (self.site, self.revision, self.state) = (site, revision, state)
      (self.keyring, self.revoked, self.people) = (keyring, revoked, people)
    }
  }

  /// The tags of a person's records, if they have any.
  public struct Listing: Codable, Sendable {
    public let person: String
    private let credentials: String?
    private let uses: String?

    public init(of person: String, tags: [RecordName: String]) {
      self.person = person
      (credentials, uses) = (tags[RecordName(person, .credentials)], tags[RecordName(person, .uses)])
    }

    public func tag(of part: RecordPart) -> String? { part == .uses ? uses : credentials }
  }

  public enum RecordPart: String, Keyword {
    /// Consent, PIN and fingers.
    case credentials
    /// When each finger was last used.
    case uses
  }

  /// They sort by person, and a person's credentials come before their uses.
  public struct RecordName: Codable, Hashable, Comparable, Sendable {
    public let person: String
    public let part: RecordPart

    public init(_ person: String, _ part: RecordPart) { (self.person, self.part) = (person, part) }

    public static func all(of person: String) -> [RecordName] {
      RecordPart.allCases.map { RecordName(person, $0) }
    }

    public static func < (left: RecordName, right: RecordName) -> Bool {
      (left.person, left.part.rawValue) < (right.person, right.part.rawValue)
    }
  }

  public struct SealedRecord: Codable, Sendable {
    public let name: RecordName
    public let tag: String
    public let sealed: Base64URL
    /// In a write, the tag that the backend must have for it, if any.
    public private(set) var replaces: String?

    public init(_ name: RecordName, tag: String, sealed: Bytes) {
      (self.name, self.tag, self.sealed) = (name, tag, Base64URL(sealed))
    }

    public func replacing(_ tag: String?) -> SealedRecord {
      var record: SealedRecord = self
      record.replaces = tag
      return record
    }
  }

  /// `POST site/records/read`.
  public struct RecordsRead: Codable, Sendable {
    public let names: [RecordName]

    public init(names: [RecordName]) { self.names = names }
  }

  /// Its answer, which leaves out the records that would make it too long.
  public struct Records: Codable, Sendable {
    public let records: [SealedRecord]

    public init(records: [SealedRecord]) { self.records = records }
  }

  /// `PUT site/records`.
  public struct RecordsWrite: Codable, Sendable {
    private static let usualBytes: Int = 256 << 10

    /// The `keyringHash` of the keyring whose key they are under.
    public let keyring: String?
    public private(set) var records: [SealedRecord] = []

    public static func batches(of records: [SealedRecord], under keyring: String?) -> [RecordsWrite] {
      var (batches, size): ([RecordsWrite], Int) = ([], 0)
      for record in records {
        size += record.sealed.bytes.count
        if batches.isEmpty || size > usualBytes {
          batches.append(RecordsWrite(keyring: keyring.map(keyringHash)))
          size = record.sealed.bytes.count
        }
        batches[batches.count - 1].records.append(record)
      }
      return batches
    }
  }

  /// `PUT site/keyring`.
  public struct KeyringWrite: Codable, Sendable {
    public let keyring: String
    /// The `keyringHash` of the one that the backend must have, if any.
    public let replaces: String?

    public init(_ keyring: String, replacing old: String?) {
      (self.keyring, replaces) = (keyring, old.map(keyringHash))
    }
  }

  public static func keyringHash(_ keyring: String) -> String { sha256(Bytes(keyring.utf8)).hex }

  /// The answer to both writes.
  public struct Written: Codable, Sendable {
    /// False if anything was passed over because the backend has another version than the device thought.
    public let stored: Bool

    public init(stored: Bool) { self.stored = stored }
  }

  /// `PUT enrollments`, from any device that has joined.
  public struct Enrollments: Codable, Equatable, Sendable {
    /// The site's revision that the device has wholly merged. Absent if it does not roam.
    public let revision: Int64?
    /// Those on the roster who have a PIN or a finger on the device.
    public let people: [Enrolled]

    public init(revision: Int64?, people: [Enrolled]) { (self.revision, self.people) = (revision, people) }
  }

  public struct Enrolled: Codable, Equatable, Sendable {
    public let person: String
    /// Those that the device's reader can check.
    public let fingers: Int
    public let pin: Bool

    public init(person: String, fingers: Int, pin: Bool) {
      (self.person, self.fingers, self.pin) = (person, fingers, pin)
    }
  }
}
