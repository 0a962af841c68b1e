import ThumblatchModel

public struct PruneReader: PromptingMethod {
  public typealias Reply = PruneReport
  public static let summary: String = "Removes the prints on the reader's chip that are no operator's."

  public init() {}
}

public struct PruneReport: Codable, Sendable {
  /// Absent where a chip that cannot list its prints was cleared.
  public var removed: Int?

  public init(removed: Int?) { self.removed = removed }
}

/// An enrolled finger that should be enrolled again. `Enroll` replaces it in place.
public struct StaleFinger: Codable, Sendable, Equatable {
  public var finger: Finger
  public var reason: StaleReason

  public init(finger: Finger, reason: StaleReason) {
    self.finger = finger
    self.reason = reason
  }
}

public enum StaleReason: String, Keyword {
  case otherReader = "other_reader"
  case lost, damaged, unusable, mixed, duplicate

  public var explanation: String {
    switch self {
    case .otherReader: "enrolled on another reader"
    case .lost: "no longer on the reader's chip"
    case .damaged: "damaged in the vault"
    case .unusable: "too poor to match"
    case .mixed: "made from touches that do not match each other"
    case .duplicate: "on this device twice"
    }
  }
}
