/// A Unix account. Both its number and its name must agree, since either can pass to someone else.
public struct UnixUser: Hashable, Codable, Sendable {
  public let id: UInt32
  public let name: String

  public init(id: UInt32, name: String) { (self.id, self.name) = (id, name) }
}

/// Root's word that an operator's fingers stand for a Unix user. It is stored with the operator, so it follows a change
/// of their name, ends with their removal, and never passes to a namesake.
public struct UnixMapping: Hashable, Codable, Sendable {
  public enum Reach: Sendable {
    case local, anywhere
    /// The operator has a finger that root has not vouched for.
    case suspended
  }

  public let user: UnixUser
  public let allowsRemote: Bool
  /// The ids of the templates that the operator had when root made the mapping.
  public let templates: Set<String>

  public init(user: UnixUser, allowsRemote: Bool, templates: Set<String>) {
    (self.user, self.allowsRemote, self.templates) = (user, allowsRemote, templates)
  }

  /// A technician can enroll any finger under any operator, and must not become a Unix user by that.
  public func reach(withTemplates present: [String]) -> Reach {
    !templates.isSuperset(of: present) ? .suspended : allowsRemote ? .anywhere : .local
  }
}

/// What a PAM service wants to know.
public struct UnixLogin: Hashable, Sendable {
  public let user: UnixUser
  public let service: String
  /// The Unix user who started the service, such as the one who ran `su`.
  public let asker: UInt32
  public let isRemote: Bool

  public init(user: UnixUser, service: String, asker: UInt32, isRemote: Bool) {
    (self.user, self.service, self.asker, self.isRemote) = (user, service, asker, isRemote)
  }
}
