import BackendWire

/// Who is enrolled on which device, by each device's own word.
public struct EnrollmentAdministration: Sendable {
  /// One person on one device.
  public struct Placement: Encodable, Equatable, Sendable {
    public let device: String
    public let deviceName: String?
    public let fingers: Int
    public let pin: Bool
    /// The device has yet to confirm the latest change to them, which may be a removal or their leaving.
    public let pending: Bool
    /// It hears of no more changes, and keeps what it has until it is reset.
    public let revoked: Bool
  }

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// By the id of each of the site's people, leavers too: the devices that have something of theirs or are behind.
  public func placements(at site: SiteRecord) throws -> [String: [Placement]] {
    try database.snapshot { try Self.placements(at: site, in: $0) }
  }

  static func placements(at site: SiteRecord, in store: Store) throws -> [String: [Placement]] {
    let (people, versions) = (try store.roster.people(at: site), try store.shared.versions(at: site))
    var placements: [String: [Placement]] = [:]
    for device in try store.shared.enrollments(at: site) {
      let enrolled: [String: DeviceAPI.Enrolled] = Dictionary(device.report.people.map { ($0.person, $0) }) {
        $1
      }
      for person in people {
        let (held, changed) = (
          enrolled[person.id], versions[DeviceAPI.RecordName(person.id, .credentials)]?.revision
        )
        let isBehind: Bool =
          person.left != nil ? held != nil : device.report.revision.map { $0 < changed ?? 0 } == true
        guard held != nil || (isBehind && !device.isRevoked) else { continue }
        placements[person.id, default: []].append(
          Placement(
            device: device.id, deviceName: device.name, fingers: held?.fingers ?? 0, pin: held?.pin == true,
            pending: isBehind && !device.isRevoked, revoked: device.isRevoked))
      }
    }
    return placements
  }
}
