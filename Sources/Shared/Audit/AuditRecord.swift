import ThumblatchModel

/// Something that happened. People appear only as opaque ids, and there is no place for a secret.
public struct AuditRecord: Sendable, Hashable {
  public enum Event: String, Keyword {
    case started, reloaded, setup, recover, reset, reseal
    case proof, recognised, miss, lockout, lock
    case operatorAdded = "operator_added"
    case operatorRemoved = "operator_removed"
    case roleChanged = "role_changed"
    case pinChanged = "pin_changed"
    case pinReset = "pin_reset"
    case joined, roster, rostered, renamed
    case unblocked, enrolled, unenrolled
    case consent, erased
    case consentWithdrawn = "consent_withdrawn"
    case fingerUnlock = "finger_unlock"
    case fingerRetired = "finger_retired"
    case mapped, unmapped, certified
    case created, release, sign, decrypt, attest, rotated, renewed, retired, exported, imported, expired
    /// An item was deleted, or destroyed by a change of fingers.
    case wipe
    case login, logout, token, registered, approval, settled, order
    case rateLimited = "rate_limited"
  }

  public var event: Event
  /// Who acted or gave the proof. Several people are joined by commas.
  public var `operator`: String?
  public var method: ProofMethod?
  /// The operator whom it concerns, where that is another.
  public var subject: String?
  /// The app: the Unix user who asked.
  public var user: UInt32?
  public var item: String?
  /// Why, as it was shown in the prompt.
  public var purpose: String?
  public var detail: String?
  /// For how many times it stands, where repeats were folded into it.
  public var repeats: Int?

  public init(_ event: Event, _ fill: (inout AuditRecord) -> Void = { _ in }) {
    self.event = event
    fill(&self)
  }
}
