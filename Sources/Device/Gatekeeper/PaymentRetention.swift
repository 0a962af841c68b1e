/// Decides which payments the outbox may drop, so that it stays within its limit.
public struct PaymentRetention: Sendable {
  public enum Verdict: Sendable {
    case keep
    /// It never left the device, so its id may be used again.
    case drop
    /// Its id must never be paid again.
    case dropButKeepID
  }

  private let limit: Int
  private let entered: Int
  /// In one commit. It is small, so that no payment waits long, and more than one, so that a backlog shrinks.
  public let mostToDrop: Int

  /// The outbox holds `held` payments, of the `entered` that it has ever had.
  public init(limit: Int, held: Int, entered: Int) {
    (self.limit, self.entered) = (limit, entered)
    mostToDrop = min(8, max(0, held - limit))
  }

  /// `isUnheard` says that it was refused and its app has not learned so. `counter` is its place in the chain.
  /// `confirmed` is the counter up to which its backend lacks nothing, or nil for a backend that cannot say.
  public func verdict(
    on state: PaymentState, enteredAtChange: Int, isUnheard: Bool, counter: UInt64, confirmed: UInt64?
  ) -> Verdict {
    guard entered - enteredAtChange >= limit else { return .keep }
    switch state {
    case .unknown, .queued: return .keep
    case .unsent: return .drop
    case .settled: return isUnheard || counter > confirmed ?? .max ? .keep : .dropButKeepID
    }
  }
}
