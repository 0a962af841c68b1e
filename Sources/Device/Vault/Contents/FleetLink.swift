import BackendWire
import Cryptography
import Gatekeeper
import ThumblatchModel

/// The fleet that the device has joined. It is part of the stored format.
public struct FleetLink: Codable, Sendable, Equatable {
  /// The people on the last roster whom the device could not take.
  public struct PassedOver: Codable, Sendable, Equatable {
    public let people: Int
    /// How many operators the device had then.
    let operators: Int
  }

  /// Only rosters that it, or a key that has succeeded it, has signed are applied.
  public internal(set) var key: PublicKey
  /// The version of the last one that was.
  public internal(set) var roster: Int64?
  /// The row with that roster's sealed changes, which the backend gets back if it loses them.
  var changes: RowKey?
  /// That roster's `revision`. It is nil from a joining until the next roster, which may then be another site's.
  public internal(set) var revision: String?
  public internal(set) var site: Roster.Site?
  public internal(set) var passedOver: PassedOver?

  /// Whether the last roster is worth applying again, because an operator has been removed since it did not fit.
  public func hasRoomAgain(in catalog: Catalog) -> Bool {
    passedOver.map { catalog.operators.count < $0.operators } ?? false
  }

  /// The version that `offered` must outrank. Each site counts its own versions.
  func version(comparableWith offered: Roster) -> Int64? { isOfAnotherSite(offered) ? nil : roster }

  func isOfAnotherSite(_ offered: Roster) -> Bool {
    guard let own = site, let other = offered.site else { return false }
    return own.id != other.id
  }

  /// Whether the backend has lost the device's version, and has an earlier one or another of the same number.
  func isAhead(of offered: Roster) -> Bool {
    guard let applied = version(comparableWith: offered) else { return false }
    return offered.version < applied
      || offered.version == applied && revision != nil && offered.revision != revision
  }
}

extension PasswordHash {
  /// Stands where a roster's newcomer has no PIN yet. Nothing matches it.
  static let unset: PasswordHash = PasswordHash(encoded: "")
}

extension StoredOperator: OperatorRecord {
  public var hasPIN: Bool { pin != .unset }
  /// Each once, although a site may have a finger from several models of reader.
  public var fingers: [Finger] {
    templates.map(\.finger).reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
  }
  public var isOnRoster: Bool { person != nil }
  public var hasWithdrawnConsent: Bool { consentWithdrawn != nil }
}
