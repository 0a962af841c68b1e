import ThumblatchModel

public struct Join: Method {
  public typealias Reply = FleetInfo
  public static let summary: String = "Joins a fleet with a one-time code, and applies its roster."
  public var joinCode: String
  /// Needed only where several have `orders = yes`.
  public var backend: String?
  /// Admit the device to its site's fingers and PINs too, as `AdmitToSite` does.
  public var siteKey: String?

  public init(joinCode: String, backend: String? = nil) {
    self.joinCode = joinCode
    self.backend = backend
  }
}

public struct AdmitToSite: Method {
  public typealias Reply = FleetInfo
  public static let summary: String =
    "Admits a device that has joined a roaming site to that site's fingers and PINs. The key is not stored."
  public var siteKey: String
  /// Go on although it destroys the secrets and keys that people who already roam have on this device.
  public var reset: Bool?

  public init(siteKey: String, reset: Bool? = nil) { (self.siteKey, self.reset) = (siteKey, reset) }
}

public struct RoamingInfo: Codable, Sendable {
  /// The device has been shown the site's key. Until then, fingers and PINs stay on it.
  public var admitted: Bool
  /// The last exchange with the site went through.
  public var current: Bool
  /// How many of its operators roam.
  public var people: Int
  /// Why the last exchange failed.
  public var problem: String?

  public init(admitted: Bool, current: Bool, people: Int, problem: String?) {
    (self.admitted, self.current, self.people, self.problem) = (admitted, current, people, problem)
  }

  public var summary: String {
    guard admitted else {
      return "The site roams, and this device does not. Admit it with: thumblatch join --site-key-file FILE"
    }
    return problem.map { "Fingers and PINs are not being exchanged with the site. \($0)" }
      ?? "Operators whose fingers and PIN roam: \(people)."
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
  /// Where the device's site roams.
  public var roaming: RoamingInfo?

  public init(id: String, backend: String, roster: Int64? = nil, technicians: Int, problem: String? = nil) {
    self.id = id
    self.backend = backend
    self.roster = roster
    self.technicians = technicians
    self.problem = problem
  }
}
