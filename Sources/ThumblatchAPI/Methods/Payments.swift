import FoundationEssentials
import ThumblatchModel

/// A method that describes one payment.
public protocol PaymentMethod: PromptingMethod {
  var id: String { get }
  var amount: String { get }
  var currency: String { get }
  var payee: String { get }
  var fields: [String: String]? { get }
  var backend: String? { get }
}

public struct Approve: PaymentMethod {
  public typealias Reply = Approval
  public static let summary: String =
    "Approves one payment and sends it. The same id and fields give the same outcome."
  public var id: String
  /// In major units, such as `12.50`.
  public var amount: String
  public var currency: String
  public var payee: String
  public var fields: [String: String]?
  public var backend: String?
  /// The account's PIN at the backend, which checks it in place of a proof on the device.
  public var serverPin: String?

  public init(
    id: String, amount: String, currency: String, payee: String, fields: [String: String]? = nil,
    backend: String? = nil, serverPin: String? = nil
  ) {
    self.id = id
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.fields = fields
    self.backend = backend
    self.serverPin = serverPin
  }
}

public struct Approval: Codable, Sendable {
  public var id: String
  public var outcome: PaymentOutcome
  public var amount: String
  public var currency: String
  public var payee: String
  /// The backend's name for the payment.
  public var transactionId: String?
  public var balance: String?
  public var `operator`: String
  public var method: ProofMethod

  public init(
    id: String, outcome: PaymentOutcome, amount: String, currency: String, payee: String,
    transactionId: String? = nil, balance: String? = nil, operator: String, method: ProofMethod
  ) {
    self.id = id
    self.outcome = outcome
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.transactionId = transactionId
    self.balance = balance
    self.operator = `operator`
    self.method = method
  }
}

public struct Authorize: PaymentMethod {
  public typealias Reply = Authorization
  public static let summary: String =
    "Approves one payment, and gives its verification token to an app that sends the payment itself."
  public var id: String
  /// In major units, such as `12.50`.
  public var amount: String
  public var currency: String
  public var payee: String
  public var fields: [String: String]?
  public var backend: String?

  public init(
    id: String, amount: String, currency: String, payee: String, fields: [String: String]? = nil,
    backend: String? = nil
  ) {
    self.id = id
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.fields = fields
    self.backend = backend
  }
}

public struct Authorization: Codable, Sendable {
  /// The verification token.
  public var data: Data
  public var id: String
  /// What the signed envelope calls the payment. Send it as `Idempotency-Key`.
  public var idempotencyKey: String
  public var `operator`: String
  public var method: ProofMethod

  public init(data: Data, id: String, idempotencyKey: String, operator: String, method: ProofMethod) {
    self.data = data
    self.id = id
    self.idempotencyKey = idempotencyKey
    self.operator = `operator`
    self.method = method
  }
}
