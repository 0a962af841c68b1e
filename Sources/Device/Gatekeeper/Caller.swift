/// The Unix user behind a call.
public struct Caller: Hashable, Sendable {
  public enum Standing: Comparable, Sendable {
    /// In the group `thumblatch`.
    case app
    /// In the group `thumblatch-admin`.
    case administrator
    /// Root, or the agent's own user.
    case owner
    /// The agent itself, at work that nobody asked for just now. It never opens a prompt.
    case agent
  }

  public let user: UInt32
  public let standing: Standing

  public init(user: UInt32, standing: Standing) {
    self.user = user
    self.standing = standing
  }

  /// Nil for a user who may not call the agent at all. A group that does not exist is nil.
  public init?(user: UInt32, groups: Set<UInt32>, agentUser: UInt32, appGroup: UInt32?, adminGroup: UInt32?) {
    if user == 0 || user == agentUser {
      self.init(user: user, standing: .owner)
    } else if let adminGroup, groups.contains(adminGroup) {
      self.init(user: user, standing: .administrator)
    } else if let appGroup, groups.contains(appGroup) {
      self.init(user: user, standing: .app)
    } else {
      return nil
    }
  }

  public var isAdministrator: Bool { standing >= .administrator }
  /// Root, unless it has asked to be treated as an app.
  public var isRoot: Bool { user == 0 && standing != .app }
}
