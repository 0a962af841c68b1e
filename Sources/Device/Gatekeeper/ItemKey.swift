import ThumblatchModel

public enum Owner: Hashable, Sendable {
  case device
  case `operator`(OperatorID)
}

/// Where an item lives and what it is called.
public struct ItemKey: Hashable, Sendable {
  public enum Kind: String, Keyword {
    case secret, key
    /// A backend's refresh token.
    case login
    case approvalKey = "approval-key"
    /// It signs strings that a server chose, and so nothing else.
    case challengeKey = "challenge-key"
    case dpopKey = "dpop-key"
    /// It co-signs the payments that its owner approves as a manager.
    case managerKey = "manager-key"
  }

  public let owner: Owner
  public let kind: Kind
  /// The Unix user who made a secret or key. The other kinds have none, and are named after their backend.
  public let user: UInt32?
  public let name: String

  public init(owner: Owner, kind: Kind, user: UInt32?, name: String) {
    self.owner = owner
    self.kind = kind
    self.user = user
    self.name = name
  }
}
