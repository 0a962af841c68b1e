import ThumblatchModel

public struct ListPayments: Method {
  public typealias Reply = PaymentList
  public static let summary: String =
    "The payments that the caller's Unix user made, or for an administrator all, newest first."
  /// Only those whose outcome is unknown.
  public var unknown: Bool?
  /// 50 by default, and at most 1,000.
  public var limit: Int?
  /// An earlier reply's `next`.
  public var before: Int64?
  /// Only those that were approved offline and wait for their backend.
  public var queued: Bool?

  public init(unknown: Bool? = nil, limit: Int? = nil, before: Int64? = nil, queued: Bool? = nil) {
    self.queued = queued
    self.unknown = unknown
    self.limit = limit
    self.before = before
  }
}

public struct PaymentList: Codable, Sendable {
  public var payments: [PaymentInfo]
  /// There may be more.
  public var next: Int64?
  /// How many were left out because they cannot be read. Absent for none.
  public var damaged: Int?

  public init(payments: [PaymentInfo], next: Int64? = nil) {
    self.payments = payments
    self.next = next
  }
}

public struct GetPayment: Method {
  public typealias Reply = PaymentInfo
  public static let summary: String = "What the outbox knows of one payment."
  public var id: String

  public init(id: String) {
    self.id = id
  }
}

public struct PaymentInfo: Codable, Sendable {
  public var id: String
  /// `approved`, `declined`, `queued`, `outcome_unknown`, `unsent` or `handed_over`.
  public var outcome: String
  public var amount: String
  public var currency: String
  public var payee: String
  public var fields: [String: String]
  public var backend: String
  public var idempotencyKey: String
  /// Of the last try, in RFC 3339.
  public var time: String
  public var `operator`: String
  public var method: ProofMethod
  public var transactionId: String?
  /// Why it was declined.
  public var reason: String?
  /// Who said what the outcome was, where the backend did not.
  public var resolvedBy: String?
  /// Absent for a top-up.
  public var action: PaymentAction?
  /// The manager who gave the proof.
  public var approver: String?
  /// True if it was approved offline.
  public var offline: Bool?
  /// As JSON text. A list leaves it out.
  public var receipt: String?

  public init(
    id: String, outcome: String, amount: String, currency: String, payee: String, fields: [String: String],
    backend: String, idempotencyKey: String, time: String, operator: String, method: ProofMethod,
    transactionId: String? = nil, reason: String? = nil, resolvedBy: String? = nil
  ) {
    self.id = id
    self.outcome = outcome
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.fields = fields
    self.backend = backend
    self.idempotencyKey = idempotencyKey
    self.time = time
    self.operator = `operator`
    self.method = method
    self.transactionId = transactionId
    self.reason = reason
    self.resolvedBy = resolvedBy
  }
}

public struct GetLookAlikes: PromptingMethod {
  public typealias Reply = LookAlikes
  public static let summary: String =
    "The backend's recent purchases that could be this payment. It needs the account that paid."
  public var id: String

  public init(id: String) {
    self.id = id
  }
}

public struct LookAlikes: Codable, Sendable {
  public var purchases: [LookAlike]

  public init(purchases: [LookAlike]) {
    self.purchases = purchases
  }
}

public struct LookAlike: Codable, Sendable {
  public var transactionId: String?
  public var status: String?
  public var payee: String?
  public var time: String?
  /// The id of another of this device's payments that is known to be this purchase.
  public var claimedBy: String?

  public init(
    transactionId: String? = nil, status: String? = nil, payee: String? = nil, time: String? = nil,
    claimedBy: String? = nil
  ) {
    self.transactionId = transactionId
    self.status = status
    self.payee = payee
    self.time = time
    self.claimedBy = claimedBy
  }
}

public struct ResolvePayment: PromptingMethod {
  public typealias Reply = PaymentInfo
  public static let summary: String =
    "Records, on a fresh proof, what a person found out about an unknown payment. It sends nothing."
  public var id: String
  /// `approved` or `declined`.
  public var outcome: PaymentOutcome
  public var transactionId: String?

  public init(id: String, outcome: PaymentOutcome, transactionId: String? = nil) {
    self.id = id
    self.outcome = outcome
    self.transactionId = transactionId
  }
}
