import ThumblatchModel

/// How far a payment in the outbox has got.
public enum PaymentState: Sendable, Equatable {
  /// The vault stores it, so the names of its cases and labels are part of the vault's format.
  public enum Outcome: Codable, Sendable, Equatable {
    case approved(transactionID: String?, balance: String?)
    case declined(reason: String)
    /// The app got the verification token, and makes the call itself.
    case handedOver

    /// Nil for a delivery that settles nothing.
    public init?(_ delivery: Delivery) {
      switch delivery {
      case .approved(let receipt):
        self = .approved(transactionID: receipt.transactionID, balance: receipt.balance)
      case .declined(let reason): self = .declined(reason: reason)
      case .notSent, .unauthorized, .unknown: return nil
      }
    }
  }

  /// It never left the device, so it may be tried again.
  case unsent
  /// It may have reached the backend.
  case unknown
  /// It was approved offline, and waits for the backend.
  case queued
  case settled(Outcome)

  /// How the API and the log name it.
  public var word: String {
    switch self {
    case .unsent: "unsent"
    case .unknown: PaymentOutcome.unknown.rawValue
    case .queued: PaymentOutcome.queued.rawValue
    case .settled(.approved): PaymentOutcome.approved.rawValue
    case .settled(.declined): PaymentOutcome.declined.rawValue
    case .settled(.handedOver): "handed_over"
    }
  }
}
