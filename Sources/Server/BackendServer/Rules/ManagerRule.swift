import BackendWire
import ThumblatchModel

/// Which payments need a manager's co-signature, whatever the devices' own rules are.
public struct ManagerRule: Sendable {
  private var limits: [Currency: Int64] = [:]
  private var actions: Set<String> = []
  private var refusesSelf: Bool = false

  /// The rule under which no payment needs a manager.
  init() {}

  /// An amount is written with its currency, such as 50.00NGN.
  public init(above amounts: [String], actions: [String], refusesSelf: Bool) throws(ThumblatchError) {
    for text in amounts.map(\.trimmed) {
      guard text.count > 3, text.suffix(3).allSatisfy(\.isLetter) else {
        throw ThumblatchError(
          .invalidRequest, "\(text.quoted) is not an amount with its currency after it, such as 50.00NGN.")
      }
      let limit = try Money(parsing: String(text.dropLast(3)), currency: Currency(String(text.suffix(3))))
      guard limits.updateValue(limit.minorUnits, forKey: limit.currency) == nil else {
        throw ThumblatchError(.invalidRequest, "The manager's limit in \(limit.currency) is given twice.")
      }
    }
    if let unknown = actions.first(where: { !Envelope.knownActions.contains($0) }) {
      throw ThumblatchError(
        .invalidRequest,
        "\(unknown.quoted) is not an action. Give \(Envelope.knownActions.joined(separator: " or ")).")
    }
    self.actions = Set(actions)
    self.refusesSelf = refusesSelf
  }

  /// Why a payment that no manager signed is refused, if it is.
  func objection(toUnsigned action: String, of amount: Money) -> String? {
    if actions.contains(action) { return "A manager must approve each \(action)." }
    guard let limit = limits[amount.currency], amount.minorUnits > limit else { return nil }
    return "A manager must approve an amount above \(Money(minorUnits: limit, currency: amount.currency))."
  }

  /// The same for an envelope whose co-signature, if it has one, matches. `device` is known to have made it.
  func objection(to envelope: Envelope, from device: String?, in store: Store) throws -> String? {
    let needed: String? = objection(toUnsigned: envelope.action, of: try envelope.money())
    guard let manager = envelope.manager else { return needed }
    guard let device else {
      return "A manager's key is not registered, since the device is not. Configure it with orders = yes."
    }
    guard device == envelope.device,
      try store.managers.contains(named: envelope.approver, key: manager.publicKey, on: device)
    else { return "The key of the manager \(envelope.approver.quoted) is not registered under this device." }
    guard refusesSelf, needed != nil, envelope.approver.lowercased() == envelope.operator.lowercased() else {
      return nil
    }
    return "The manager who approves must not be the person who asks."
  }
}
