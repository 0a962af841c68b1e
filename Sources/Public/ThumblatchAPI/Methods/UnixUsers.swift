import ThumblatchModel

/// A method that Unix users outside the agent's groups may call too.
public protocol UnrestrictedMethod: Method {}

public struct Authenticate: PromptingMethod, UnrestrictedMethod {
  public typealias Reply = Proved
  public static let summary: String =
    "For the PAM module: asks for a finger of the operator whom a Unix user is mapped to. It needs no session."
  /// The Unix user's name and number. Only root may give another than itself.
  public var user: String
  public var uid: Int
  /// The PAM service, which is shown in the prompt.
  public var service: String
  /// The Unix user who started the service.
  public var askerUid: Int
  /// The service was not started at this device.
  public var remote: Bool

  public init(user: String, uid: Int, service: String, askerUid: Int, remote: Bool) {
    self.user = user
    self.uid = uid
    self.service = service
    self.askerUid = askerUid
    self.remote = remote
  }
}

public struct MapUnixUser: Method {
  public typealias Reply = MappedUser
  public static let summary: String = "Lets the fingers that an operator has now authenticate a Unix user."
  /// By name or number.
  public var user: String
  public var `operator`: String
  /// A touch at the device may also authenticate a remote login.
  public var allowRemote: Bool?

  public init(user: String, operator name: String, allowRemote: Bool? = nil) {
    self.user = user
    self.operator = name
    self.allowRemote = allowRemote
  }
}

public struct UnmapUnixUser: Method {
  public typealias Reply = Done
  public static let summary: String = "Ends a Unix user's mapping."
  /// By name or number.
  public var user: String

  public init(user: String) {
    self.user = user
  }
}

public struct ListUnixUsers: Method {
  public typealias Reply = MappedUserList
  public static let summary: String = "The Unix users who are mapped to operators."

  public init() {}
}

public struct MappedUserList: Codable, Sendable {
  public var users: [MappedUser]

  public init(users: [MappedUser]) {
    self.users = users
  }
}

public struct MappedUser: Codable, Sendable {
  public var user: String
  public var uid: Int
  public var `operator`: String
  public var fingers: [Finger]
  public var allowRemote: Bool
  /// A finger has been enrolled since the user was mapped, so none authenticates them.
  public var suspended: Bool

  public init(
    user: String, uid: Int, operator name: String, fingers: [Finger], allowRemote: Bool, suspended: Bool
  ) {
    self.user = user
    self.uid = uid
    self.operator = name
    self.fingers = fingers
    self.allowRemote = allowRemote
    self.suspended = suspended
  }
}
