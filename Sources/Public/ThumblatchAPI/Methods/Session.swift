import ThumblatchModel

public struct Unlock: PromptingMethod {
  public typealias Reply = Proved
  public static let summary: String = "Unlocks the device, or switches its operator. It always prompts."
  /// Without a name, everyone's fingers are searched.
  public var name: String?
  public var reason: String?
  /// Waits with no timeout until someone is recognised, and gives way to other prompts meanwhile. It takes no `name`.
  public var standby: Bool?

  public init(name: String? = nil, reason: String? = nil, standby: Bool? = nil) {
    self.name = name
    self.reason = reason
    self.standby = standby
  }
}

public struct Lock: Method {
  public typealias Reply = Done
  public static let summary: String = "Locks the device and cancels the open prompt."

  public init() {}
}

public struct Verify: PromptingMethod {
  public typealias Reply = Proved
  public static let summary: String = "Asks for a fresh proof for one action or one confidential screen."
  public var reason: String
  /// Ask any holder of this role instead of the session's operator.
  public var role: Role?
  /// Which holder of the role; needed with `pin`.
  public var name: String?
  /// `finger-or-pin` by default.
  public var proof: ProofKind?

  public init(reason: String, role: Role? = nil, name: String? = nil, proof: ProofKind? = nil) {
    self.reason = reason
    self.role = role
    self.name = name
    self.proof = proof
  }
}

public struct AnswerPrompt: Method {
  public typealias Reply = Proved
  public static let summary: String = "Tries an operator's PIN in the open prompt."
  public var id: String
  public var name: String
  public var pin: String

  public init(id: String, name: String, pin: String) {
    self.id = id
    self.name = name
    self.pin = pin
  }
}

public struct CancelPrompt: Method {
  public typealias Reply = Done
  public static let summary: String = "Ends the open prompt."
  public var id: String

  public init(id: String) {
    self.id = id
  }
}

public struct Activity: Method {
  public typealias Reply = Done
  public static let summary: String =
    "Restarts the idle timer, and has standby arm the reader fully for a while."

  public init() {}
}

public struct Background: Method {
  public typealias Reply = Done
  public static let summary: String = "Starts the background timer."

  public init() {}
}

public struct Foreground: Method {
  public typealias Reply = Done
  public static let summary: String = "Stops the background timer and restarts the idle timer."

  public init() {}
}
