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
  public static let summary: String = "Asks for a fresh proof. With an action, it also signs that as a token."
  /// What a bare proof is for. It is left out with an action, whose prompt shows only what is signed.
  public var reason: String {
    get { givenReason ?? "" }
    set { givenReason = newValue }
  }
  private var givenReason: String?
  /// Ask any holder of this role instead of the session's operator.
  public var role: Role?
  /// Which holder of the role; needed with `pin`.
  public var name: String?
  /// `finger-or-pin` by default.
  public var proof: ProofKind?
  /// The name of what is approved, such as `void`. The members below need it.
  public var action: String?
  /// In major units, such as `12.50`.
  public var amount: String?
  public var currency: String?
  public var fields: [String: String]?
  public var nonce: String?
  /// The service that the token is for.
  public var audience: String?
  /// The token's `jti`. A repeat with the same id and values gives the same token, without a prompt.
  public var id: String?

  private enum CodingKeys: String, CodingKey {
    case givenReason = "reason"
    case role, name, proof, action, amount, currency, fields, nonce, audience, id
  }

  public init(reason: String, role: Role? = nil, name: String? = nil, proof: ProofKind? = nil) {
    givenReason = reason
    self.role = role
    self.name = name
    self.proof = proof
  }

  public init(
    action: String, amount: String? = nil, currency: String? = nil, fields: [String: String]? = nil,
    nonce: String? = nil, audience: String? = nil, id: String? = nil, role: Role? = nil, name: String? = nil,
    proof: ProofKind? = nil
  ) {
    (self.action, self.amount, self.currency, self.fields) = (action, amount, currency, fields)
    (self.nonce, self.audience, self.id) = (nonce, audience, id)
    (self.role, self.name, self.proof) = (role, name, proof)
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
