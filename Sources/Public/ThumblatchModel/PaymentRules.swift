/// When a payment or another action needs a manager's approval in place of the operator's.
public struct ManagerRules: Sendable, Equatable {
  /// One amount for each currency. If there are any, so does every payment in another currency.
  public var above: [Money] = []
  public var actions: Set<PaymentAction> = []
  /// The names of further actions, in lower case.
  public var namedActions: Set<String> = []
  /// A manager may not approve in their own session.
  public var mustBeAnother: Bool = false

  public init() {}

  public func apply(to payment: Payment) -> Bool {
    apply(toAction: payment.action.rawValue, of: payment.money)
  }

  /// Letter case is ignored, so that writing a name otherwise gets round no rule.
  public func apply(toAction name: String, of amount: Money?) -> Bool {
    guard !namedActions.union(actions.map(\.rawValue)).contains(name.lowercased()) else { return true }
    guard let amount, !above.isEmpty else { return false }
    return amount.minorUnits > above[amount.currency]?.minorUnits ?? -1
  }
}

/// How much may be approved without a backend. Amounts in different currencies are never added or compared.
public struct OfflineLimits: Sendable, Equatable {
  public var isOn: Bool = false
  /// Of one payment, and of all that wait. A currency that they lack cannot be paid in.
  public var amount: [Money] = []
  public var total: [Money] = []
  public var count: Int = 100
  /// Nothing more is queued once a payment has waited this long.
  public var age: Duration = .seconds(24 * 3600)
  /// What a reboot that no clock can measure adds to that wait. With nil, it ends the queueing.
  public var rebootAge: Duration?
  /// The calendar keeps running while the device is off, so it can be believed without a time service.
  public var hasClockBattery: Bool = false

  public init() {}
}

extension [Money] {
  public subscript(currency: Currency) -> Money? { first { $0.currency == currency } }
}
