import ThumblatchModel

public struct Setup: Method {
  public typealias Reply = SetupReply
  public static let summary: String = "Creates the vault and its first technician."
  public var name: String
  public var newPin: String
  /// Join a fleet too, as `Join` does.
  public var joinCode: String?
  public var backend: String?
  public var siteKey: String?

  public init(name: String, newPin: String, joinCode: String? = nil, backend: String? = nil) {
    self.name = name
    self.newPin = newPin
    self.joinCode = joinCode
    self.backend = backend
  }
}

public struct SetupReply: Codable, Sendable {
  public var name: String
  public var anchor: String
  /// Why `anchor = auto` did not take the TPM.
  public var note: String?
  public var fleet: FleetInfo?

  public init(name: String, anchor: String, note: String? = nil) {
    self.name = name
    self.anchor = anchor
    self.note = note
  }
}

public struct Recover: Method {
  public typealias Reply = SetupReply
  public static let summary: String = "Adds a technician when none can get in, and locks the device."
  public var name: String
  public var newPin: String

  public init(name: String, newPin: String) {
    self.name = name
    self.newPin = newPin
  }
}

public struct Reset: Method {
  public typealias Reply = ResetReport
  public static let summary: String = "Erases the vault, after saving the payments that have no outcome."
  /// It must be true.
  public var confirm: Bool?
  /// Go on although the vault does not open and holds payments, which are then lost.
  public var discardPayments: Bool?

  public init(confirm: Bool? = nil, discardPayments: Bool? = nil) {
    self.confirm = confirm
    self.discardPayments = discardPayments
  }
}

public struct ResetReport: Codable, Sendable {
  public var paymentsSaved: Int
  public var paymentsFile: String?
  /// What could not be saved or erased.
  public var notes: [String]

  public init(paymentsSaved: Int, paymentsFile: String? = nil, notes: [String]) {
    self.paymentsSaved = paymentsSaved
    self.paymentsFile = paymentsFile
    self.notes = notes
  }
}

public struct Reseal: Method {
  public typealias Reply = Sealing
  public static let summary: String = "Seals the vault to the configured PCRs as they are now."
  /// Seal it to none, for the time of a firmware update.
  public var withoutPcrs: Bool?

  public init(withoutPcrs: Bool? = nil) {
    self.withoutPcrs = withoutPcrs
  }
}

public struct Sealing: Codable, Sendable {
  public var pcrs: [Int]

  public init(pcrs: [Int]) {
    self.pcrs = pcrs
  }
}

public struct Doctor: Method {
  public typealias Reply = Diagnosis
  public static let summary: String =
    "Tests the anchor, and checks the reader, permissions, clock, disk and backends."

  public init() {}
}

public struct Diagnosis: Codable, Sendable {
  /// No check failed.
  public var healthy: Bool
  public var checks: [Check]

  public init(healthy: Bool, checks: [Check]) {
    self.healthy = healthy
    self.checks = checks
  }
}

public struct Check: Codable, Sendable {
  public var name: String
  public var state: CheckState
  public var detail: String
  /// For every warning and failure.
  public var remedy: String?
  /// Of a self-test's step.
  public var milliseconds: Double?

  public init(
    name: String, state: CheckState, detail: String, remedy: String? = nil, milliseconds: Double? = nil
  ) {
    self.name = name
    self.state = state
    self.detail = detail
    self.remedy = remedy
    self.milliseconds = milliseconds
  }
}

public enum CheckState: String, Keyword {
  case ok, warning, failed
}
