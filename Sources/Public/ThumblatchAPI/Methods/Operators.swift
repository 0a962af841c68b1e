import ThumblatchModel

public struct ListOperators: Method {
  public typealias Reply = OperatorList
  public static let summary: String = "Everyone who can unlock the device. It works while locked."

  public init() {}
}

public struct OperatorList: Codable, Sendable {
  public var operators: [OperatorInfo]

  public init(operators: [OperatorInfo]) {
    self.operators = operators
  }
}

public struct OperatorInfo: Codable, Sendable {
  public var name: String
  /// Their staff number from the roster, which can be given wherever their name can.
  public var number: String?
  public var role: Role
  /// The fleet's roster decides their name and role.
  public var rostered: Bool?
  /// The roster added them, and no technician has given them a PIN yet.
  public var pinMissing: Bool?
  public var fingers: [Finger]
  public var pinChangeRequired: Bool
  public var fingerLockout: LockoutInfo
  public var pinLockout: LockoutInfo
  /// False while their fingers are switched off.
  public var fingerUnlock: Bool?
  /// Those of `fingers` that no longer work, if there are any.
  public var needsEnrollment: [StaleFinger]?
  /// Their fingers and PIN roam to every device of the site.
  public var roams: Bool?

  public init(
    name: String, role: Role, fingers: [Finger], pinChangeRequired: Bool, fingerLockout: LockoutInfo,
    pinLockout: LockoutInfo, fingerUnlock: Bool? = nil, rostered: Bool? = nil, pinMissing: Bool? = nil
  ) {
    self.fingerUnlock = fingerUnlock
    self.name = name
    self.rostered = rostered
    self.pinMissing = pinMissing
    self.role = role
    self.fingers = fingers
    self.pinChangeRequired = pinChangeRequired
    self.fingerLockout = fingerLockout
    self.pinLockout = pinLockout
  }
}

public struct AddOperator: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Adds an operator."
  public var name: String
  public var role: Role?
  public var newPin: String
  /// The PIN must be replaced before its owner can unlock.
  public var temporary: Bool?

  public init(name: String, role: Role? = nil, newPin: String, temporary: Bool? = nil) {
    self.name = name
    self.role = role
    self.newPin = newPin
    self.temporary = temporary
  }
}

public struct RemoveOperator: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Removes an operator with their fingers and items."
  public var name: String

  public init(name: String) {
    self.name = name
  }
}

public struct SetPin: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Changes one's own PIN, or resets another's to a temporary one."
  public var name: String
  public var newPin: String
  /// Ask for the operator's own proof, which keeps their secrets and keys.
  public var askOperator: Bool?
  /// Go on without it, and destroy all their items.
  public var reset: Bool?

  public init(name: String, newPin: String, askOperator: Bool? = nil, reset: Bool? = nil) {
    self.name = name
    self.newPin = newPin
    self.askOperator = askOperator
    self.reset = reset
  }
}

public struct SetRole: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Changes an operator's role."
  public var name: String
  public var role: Role

  public init(name: String, role: Role) {
    self.name = name
    self.role = role
  }
}

public struct RenameOperator: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Changes an operator's name. They keep their PIN, fingers and items."
  public var name: String
  public var newName: String

  public init(name: String, newName: String) {
    self.name = name
    self.newName = newName
  }
}

public struct UnblockOperator: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Clears an operator's misses and waits."
  public var name: String

  public init(name: String) {
    self.name = name
  }
}

public struct Enroll: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String = "Adds a finger, which ends the operator's current-set items."
  public var name: String
  public var finger: Finger
  /// The operator agreed to their fingerprint being stored. It must be true.
  public var consent: Bool?
  /// The version of the text that they were shown. The finger roams only if that is the text on roaming.
  public var consentVersion: Int?
  /// Ask for the operator's own proof, which keeps their `any-set` items.
  public var askOperator: Bool?
  /// Go on without it, and destroy all their items.
  public var reset: Bool?

  public init(
    name: String, finger: Finger, consent: Bool? = nil, consentVersion: Int? = nil, askOperator: Bool? = nil,
    reset: Bool? = nil
  ) {
    self.consentVersion = consentVersion
    self.name = name
    self.finger = finger
    self.consent = consent
    self.askOperator = askOperator
    self.reset = reset
  }
}

public struct Unenroll: PromptingMethod {
  public typealias Reply = OperatorChange
  public static let summary: String =
    "Removes one finger or all, which ends the operator's current-set items."
  public var name: String
  public var finger: Finger?
  /// Ask for the operator's own proof, which keeps their `any-set` items.
  public var askOperator: Bool?
  /// Go on without it, and destroy all their items.
  public var reset: Bool?

  public init(name: String, finger: Finger? = nil, askOperator: Bool? = nil, reset: Bool? = nil) {
    self.name = name
    self.finger = finger
    self.askOperator = askOperator
    self.reset = reset
  }
}

public struct OperatorChange: Codable, Sendable {
  /// The operator who was changed.
  public var name: String
  public var role: Role
  public var fingers: [Finger]
  public var pinChangeRequired: Bool
  public var itemsDestroyed: Int
  /// Who gave the proof.
  public var `operator`: String
  public var method: ProofMethod
  /// False while their fingers are switched off.
  public var fingerUnlock: Bool?
  /// After an enrollment on an image reader, how good the new finger is, from 0 to 100.
  public var quality: Int?
  /// Their fingers and PIN roam to every device of the site.
  public var roams: Bool?

  public init(
    name: String, role: Role, fingers: [Finger], pinChangeRequired: Bool, itemsDestroyed: Int,
    operator: String, method: ProofMethod, fingerUnlock: Bool? = nil
  ) {
    self.fingerUnlock = fingerUnlock
    self.name = name
    self.role = role
    self.fingers = fingers
    self.pinChangeRequired = pinChangeRequired
    self.itemsDestroyed = itemsDestroyed
    self.operator = `operator`
    self.method = method
  }
}
