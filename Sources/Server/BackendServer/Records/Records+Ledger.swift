import BackendWire
import ThumblatchModel

/// A payment as lists, exports and the feed give it. Its properties are their JSON.
public struct LedgerEntry: Encodable, Sendable {
  public let id: String
  public let key: String
  /// The app's own id.
  public let reference: String?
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
  public let envelope: Envelope?
  let proof: [String: String]?
  let receipt: Receipt?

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
