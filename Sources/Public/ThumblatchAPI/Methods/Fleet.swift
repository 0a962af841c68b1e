import ThumblatchModel

public struct Join: Method {
  public typealias Reply = FleetInfo
  public static let summary: String = "Joins a fleet with a one-time code, and applies its roster."
  public var joinCode: String
  /// Needed only where several have `orders = yes`.
  public var backend: String?

  public init(joinCode: String, backend: String? = nil) {
    self.joinCode = joinCode
    self.backend = backend
  }
}

public struct FleetInfo: Codable, Sendable {
  /// It names the fleet's key, as its join codes do.
  public var id: String
  public var backend: String
  /// True where the site lets its managers enroll its operators.
  public var managersEnroll: Bool?
  /// The version that is applied.
  public var roster: Int64?
  /// Those who have a PIN or a finger here. With none, root must run `recover`.
  public var technicians: Int
  /// Why the newest roster is not applied.
  public var problem: String?
  /// The name of the device's site.
  public var site: String?
  /// How many people on the roster the device could not take. Nil if it took everyone.
  public var passedOver: Int?

  public init(id: String, backend: String, roster: Int64? = nil, technicians: Int, problem: String? = nil) {
    self.id = id
    self.backend = backend
    self.roster = roster
    self.technicians = technicians
    self.problem = problem
  }
}
