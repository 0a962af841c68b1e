import FoundationEssentials
import ThumblatchModel

public struct Login: PromptingMethod {
  public typealias Reply = Account
  public static let summary: String = "Signs in to a backend and registers the approval key, on one proof."
  /// May be left out where only one is configured, or one is called `main`.
  public var backend: String?
  /// An email address or a phone number.
  public var user: String?
  public var password: String?

  public init(backend: String? = nil, user: String? = nil, password: String? = nil) {
    self.backend = backend
    self.user = user
    self.password = password
  }
}

public struct Register: PromptingMethod {
  public typealias Reply = Account
  public static let summary: String = "Registers a new approval key for the current login."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct Account: Codable, Sendable {
  public var backend: String
  public var user: String
  public var registered: Bool
  public var `operator`: String
  public var method: ProofMethod

  public init(backend: String, user: String, registered: Bool, operator: String, method: ProofMethod) {
    self.backend = backend
    self.user = user
    self.registered = registered
    self.operator = `operator`
    self.method = method
  }
}

public struct Logout: Method {
  public typealias Reply = Done
  public static let summary: String = "Destroys the operator's tokens and approval key for a backend."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct GetToken: PromptingMethod {
  public typealias Reply = Token
  public static let summary: String = "A valid access token."
  public var backend: String?
  /// Get a new one even if the current one is valid.
  public var refresh: Bool?

  public init(backend: String? = nil, refresh: Bool? = nil) {
    self.backend = backend
    self.refresh = refresh
  }
}

public struct Token: Codable, Sendable {
  public var data: Data
  /// Seconds, where the backend says.
  public var expiresIn: Int?
  public var `operator`: String
  public var method: ProofMethod

  public init(data: Data, expiresIn: Int? = nil, operator: String, method: ProofMethod) {
    self.data = data
    self.expiresIn = expiresIn
    self.operator = `operator`
    self.method = method
  }
}

public struct Approve: PromptingMethod {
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
