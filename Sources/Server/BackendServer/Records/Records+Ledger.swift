import BackendWire
import ThumblatchModel

/// A payment as lists, exports and the feed give it. Its properties are their JSON.
public struct LedgerEntry: Encodable, Sendable {
  /// For a receipt that was declined before it was posted, its hash.
  public let id: String
  public let key: String
  /// The app's own id.
  public let reference: String?
  /// Empty for a declined receipt whose account is not known.
  public let user: String
  public let status: PaymentRecord.Status
  public let message: String?
  public let action: String
  /// The id of the payment that a completed refund gives back.
  let refundOf: String?
  public let amount: String
  public let currency: String
  public let payee: String
  public let soldAt: Moment
  /// When the ledger got it.
  let time: Moment
  public let device: String?
  let deviceName: String?
  let site: String?
  public internal(set) var envelope: Envelope?
  var proof: [String: String]?
  var receipt: Receipt?

  /// As other systems get it: without the values of fields that may be sensitive, or the signed text that has them.
  var forExport: LedgerEntry {
    guard let envelope, !envelope.doubtfulFields.isEmpty else { return self }
    var entry: LedgerEntry = self
    (entry.envelope, entry.proof, entry.receipt) = (envelope.hidingDoubtfulFields, nil, nil)
    return entry
  }

  public var kind: String {
    action + (envelope?.offline == nil ? "" : ", offline") + (envelope?.manager == nil ? "" : ", co-signed")
  }
}

/// What the totals need of a payment.
struct LedgerAmount {
  let soldAt: Moment
  let amount: Money
  let isRefund: Bool
  let isCompleted: Bool
}

/// Which payments to go through, by the ids of their account, device and site.
struct LedgerFilter {
  var sold: Range<Moment>
  var account: String?
  var device: String?
  /// Nil for any site or none.
  var sites: [String]?
  var reference: String?
}

/// An approval of an action as lists and the feed give it. Its properties are their JSON.
public struct ApprovalEntry: Encodable, Sendable {
  let hash: String
  public let device: String
  public let deviceName: String?
  let site: String?
  /// When the backend got it.
  let time: Moment
  public let claims: ApprovalToken.Claims
  let token: String
  /// So that the token can still be checked when its key is no longer published.
  let key: TokenKey
  public let fromClone: Bool
  public let afterRevocation: Bool
}
