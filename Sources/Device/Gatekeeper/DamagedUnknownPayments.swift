import ThumblatchModel

/// Decides how long refunds wait for the unknown payments whose records are damaged.
///
/// Any of them could be a refund's sale. None can be settled or sent again, so refunds wait only while its one request
/// may still be on its way to the ledger.
public struct DamagedUnknownPayments: Sendable {
  private static let patience: Duration = .seconds(600)

  private var firstSeen: [String: Instant] = [:]

  public init() {}

  /// `payments` are all that are damaged now.
  public mutating func note(_ payments: [String], at now: Instant) {
    firstSeen = Dictionary(payments.map { ($0, firstSeen[$0] ?? now) }) { first, _ in first }
  }

  public func holdsRefunds(at now: Instant) -> Bool { firstSeen.values.contains { now < $0 + Self.patience } }
}
