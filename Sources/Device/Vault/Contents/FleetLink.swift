import Cryptography
import Gatekeeper
import ThumblatchModel

/// The fleet that the device has joined. It is part of the stored format.
public struct FleetLink: Codable, Sendable, Equatable {
  /// Only rosters that it has signed are applied.
  public let key: PublicKey
  /// The version of the last one that was.
  public internal(set) var roster: Int64?
  /// The row with that roster's sealed changes, which the backend gets back if it loses them.
  var changes: RowKey?
}

extension PasswordHash {
  /// Stands where a roster's newcomer has no PIN yet. Nothing matches it.
  static let unset: PasswordHash = PasswordHash(encoded: "")
}

extension StoredOperator: OperatorRecord {
  public var hasPIN: Bool { pin != .unset }
  public var fingers: [Finger] { templates.map(\.finger) }
  public var isOnRoster: Bool { person != nil }
  public var hasWithdrawnConsent: Bool { consentWithdrawn != nil }
}
