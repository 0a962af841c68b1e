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
  var action: PaymentAction? { get }
  var role: Role? { get }
  var manager: String? { get }
  var sensitive: [String]? { get }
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
  /// `topup` by default.
  public var action: PaymentAction?
  /// `manager` asks a manager in the operator's place, also where no rule does.
  public var role: Role?
  /// Asks this manager. A PIN needs it.
  public var manager: String?
  /// The fields whose values are shown nowhere, and of which no clear copy is kept.
  public var sensitive: [String]?
  /// The account's PIN at the backend, which checks it in place of a proof on the device.
  public var serverPin: String?
  /// Queues it without asking the backend. The outcome is then `queued`.
  public var offline: Bool?

  public init(
    id: String, amount: String, currency: String, payee: String, fields: [String: String]? = nil,
    backend: String? = nil, serverPin: String? = nil, action: PaymentAction? = nil, role: Role? = nil,
    manager: String? = nil, sensitive: [String]? = nil, offline: Bool? = nil
  ) {
    self.id = id
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.fields = fields
    self.backend = backend
    self.action = action
    self.role = role
    self.manager = manager
    self.sensitive = sensitive
    self.serverPin = serverPin
    self.offline = offline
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
  /// Who gave the proof.
  public var `operator`: String
  public var method: ProofMethod
  /// Absent for a top-up.
  public var action: PaymentAction?
  /// Where a manager gave the proof: that role, and whose session it was.
  public var role: Role?
  public var requestedBy: String?
  /// Of an offline payment, as JSON text.
  public var receipt: String?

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
  /// `topup` by default.
  public var action: PaymentAction?
  /// `manager` asks a manager in the operator's place, also where no rule does.
  public var role: Role?
  /// Asks this manager. A PIN needs it.
  public var manager: String?
  /// The fields whose values are shown nowhere, and of which no clear copy is kept.
  public var sensitive: [String]?

  public init(
    id: String, amount: String, currency: String, payee: String, fields: [String: String]? = nil,
    backend: String? = nil, action: PaymentAction? = nil, role: Role? = nil, manager: String? = nil,
    sensitive: [String]? = nil
  ) {
    self.id = id
    self.amount = amount
    self.currency = currency
    self.payee = payee
    self.fields = fields
    self.backend = backend
    self.action = action
    self.role = role
    self.manager = manager
    self.sensitive = sensitive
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
