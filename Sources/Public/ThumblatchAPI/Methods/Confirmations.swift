import ThumblatchModel

public struct StartConfirmation: PromptingMethod {
  public typealias Reply = ConfirmationInfo
  public static let summary: String =
    "Asks the backend to have an action confirmed on one of the account's devices."
  public var actionType: String
  /// The action's details, as the text of a JSON object.
  public var payload: String?
  /// More members of that object.
  public var fields: [String: String]?
  public var backend: String?

  public init(
    actionType: String, payload: String? = nil, fields: [String: String]? = nil, backend: String? = nil
  ) {
    (self.actionType, self.payload, self.fields, self.backend) = (actionType, payload, fields, backend)
  }
}

public struct GetConfirmation: PromptingMethod {
  public typealias Reply = ConfirmationInfo
  public static let summary: String = "What the backend says of one confirmation."
  public var id: String
  public var backend: String?

  public init(id: String, backend: String? = nil) { (self.id, self.backend) = (id, backend) }
}

public struct ListConfirmations: PromptingMethod {
  public typealias Reply = ConfirmationList
  public static let summary: String = "The confirmations that wait for the session's operator."
  public var backend: String?

  public init(backend: String? = nil) { self.backend = backend }
}

public struct AcceptConfirmation: PromptingMethod {
  public typealias Reply = ConfirmationInfo
  public static let summary: String = "Shows a confirmation in a prompt, and signs it on a fresh proof."
  public var id: String
  public var backend: String?

  public init(id: String, backend: String? = nil) { (self.id, self.backend) = (id, backend) }
}

public struct RejectConfirmation: PromptingMethod {
  public typealias Reply = ConfirmationInfo
  public static let summary: String = "Rejects a confirmation. That needs no fresh proof."
  public var id: String
  public var reason: String?
  public var backend: String?

  public init(id: String, reason: String? = nil, backend: String? = nil) {
    (self.id, self.reason, self.backend) = (id, reason, backend)
  }
}

public struct ConfirmationInfo: Codable, Sendable {
  public var id: String
  /// `pending`, `approved`, `rejected`, `expired`, or another server's own word.
  public var status: String
  public var actionType: String?
  /// The text of a JSON object.
  public var payload: String?
  /// The action on one line, as a prompt shows it.
  public var purpose: String?
  /// Whether the challenge commits to the action.
  public var bound: Bool?
  /// Seconds, while it is pending.
  public var expiresIn: Int?
  /// Why the action is not shown, and cannot be accepted here.
  public var problem: String?
  /// Who accepted it in this call, and how.
  public var `operator`: String?
  public var method: ProofMethod?

  public init(id: String, status: String, expiresIn: Int? = nil) {
    (self.id, self.status, self.expiresIn) = (id, status, expiresIn)
  }
}

public struct ConfirmationList: Codable, Sendable {
  public var confirmations: [ConfirmationInfo]
  /// Why others may be waiting too.
  public var warning: String?

  public init(confirmations: [ConfirmationInfo], warning: String? = nil) {
    (self.confirmations, self.warning) = (confirmations, warning)
  }
}
