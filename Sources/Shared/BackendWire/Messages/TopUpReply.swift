/// The answer to `POST /user/topup` and `GET /user/topup/{key}`, and an entry of the history.
public struct TopUpReply: Codable, Equatable, Sendable {
  public let transactionId: String?
  /// What some servers send in place of `transactionId`.
  public let id: String?
  /// `pending`, `completed`, `failed`, `cancelled`, `reversed` or `retry`.
  public let status: String?
  /// Why it failed.
  public let message: String?
  public let amount: ExactNumber?
  public let currency: String?
  /// The account's balance just after this payment.
  public let balance: ExactNumber?
  public let recipientPhone: String?
  public let createdAt: String?
  /// Nil for a top-up.
  public let action: String?

  public init(
    transactionId: String? = nil, id: String? = nil, status: String? = nil, message: String? = nil,
    amount: ExactNumber? = nil, currency: String? = nil, balance: ExactNumber? = nil,
    recipientPhone: String? = nil, createdAt: String? = nil, action: String? = nil
  ) {
    self.transactionId = transactionId
    self.id = id
    self.status = status
    self.message = message
    self.amount = amount
    self.currency = currency
    self.balance = balance
    self.recipientPhone = recipientPhone
    self.createdAt = createdAt
    self.action = action
  }
}

/// The answer to `GET /user/purchases`, newest first.
public struct PurchaseList: Codable, Equatable, Sendable {
  public let purchases: [TopUpReply]
  public let page: Int?
  public let limit: Int?

  public init(purchases: [TopUpReply], page: Int? = nil, limit: Int? = nil) {
    self.purchases = purchases
    self.page = page
    self.limit = limit
  }
}
