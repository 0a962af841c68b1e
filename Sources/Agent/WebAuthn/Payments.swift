import Backends
import EventLoop
import FoundationEssentials
import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

/// One request for a payment, and whose it is.
struct PaymentOrder {
  let payment: Payment
  let account: BackendAccount
  let backend: WebAuthnBackend
  /// Whom the app wants asked. The gate may insist on a manager.
  let approver: Approver
  let sensitive: Set<String>
  /// With it, nothing is signed.
  var serverPIN: Secret?
  var isOffline: Bool = false

  var purpose: String { payment.hiding(sensitive).purpose }
}

/// What a payment's id leads to: a new try, a try that is under way, or what the outbox knows.
extension Agent {
  func approve(_ request: Approve, _ call: Call) async throws -> Approval {
    while let running = runningPayments[request.id.trimmed], running.isAbandoned {
      await running.ended.value()
    }
    var order: PaymentOrder = try order(for: request, call)
    order.serverPIN = try request.serverPin.map(Secret.init(pin:))
    order.isOffline = request.offline == true
    let payment: Payment = order.payment
    guard
      order.serverPIN == nil || (!order.isOffline && order.approver == .operator && payment.action == .topUp)
    else {
      throw ThumblatchError(
        .invalidRequest, "The backend's PIN cannot approve offline, for a manager, or a refund.")
    }
    if let running = runningPayments[payment.id] { return try await join(running, order, call) }
    let running = RunningPayment(
      payment, backend: order.account.login.name, user: call.caller.user,
      asksManager: runner.current.approver(of: payment, at: order.account.login.name, wanted: order.approver)
        != .operator)
    runningPayments[payment.id] = running
    let outcome: Promise<RunningPayment.Outcome> = running.join(call)
    running.start(call) { [self, order] call in
      defer {
        runningPayments[payment.id] = nil
        settlement.tryEnded(of: payment.id)
      }
      return try await run(order, call)
    }
    return try await outcome.value { running.leave(outcome, with: .callerLeft) }.get()
  }

  /// The outbox has it as handed over before the token leaves, so one id never yields two.
  func authorize(_ request: Authorize, _ call: Call) async throws -> Authorization {
    let order: PaymentOrder = try order(for: request, call)
    return try await ceremony(order.account) {
      guard runningPayments[order.payment.id] == nil else { throw order.payment.idIsTaken }
      if let earlier = try await earlierTry(of: order, call), earlier.state != .unsent {
        throw earlier.record.alreadyUsed
      }
      let (record, access, terms) = try await sign(order, call)
      let token: Secret = try await verify(record, order, access: access, call).token
      try runner.confirm(terms)
      try await vault.advance(order.payment.id, to: .settled(.handedOver))
      try runner.confirm(terms)
      return Authorization(
        data: Data(token.bytes), id: order.payment.id, idempotencyKey: record.idempotencyKey,
        operator: record.payer.manager?.name ?? record.payer.name,
        method: record.payer.method)
    }
  }

  private func order(for request: some PaymentMethod, _ call: Call) throws -> PaymentOrder {
    let payment = try Payment(
      id: request.id, amount: request.amount, currency: request.currency, payee: request.payee,
      fields: request.fields ?? [:], action: request.action ?? .topUp)
    let sensitive = Set((request.sensitive ?? []).map(\.trimmed))
    if let stray = sensitive.sorted().first(where: { payment.fields[$0] == nil }) {
      throw ThumblatchError(.invalidRequest, "\(stray.quoted) is named as sensitive, but is no field.")
    }
    guard request.role == nil || request.role == .manager else {
      throw ThumblatchError(.invalidRequest, "The only role that can be asked to approve is manager.")
    }
    let account: BackendAccount = try account(request.backend, call)
    guard case .webauthn(let backend) = account.backend else { throw account.lacks("payments") }
    try backend.check(payment)
    let manager: OperatorID? = try request.manager.map(operatorID)
    return PaymentOrder(
      payment: payment, account: account, backend: backend,
      approver: request.role == nil && manager == nil ? .operator : .manager(manager), sensitive: sensitive)
  }

  private func join(_ running: RunningPayment, _ order: PaymentOrder, _ call: Call) async throws -> Approval {
    guard running.payment == order.payment, running.backend == order.account.login.name,
      running.user == call.caller.user
    else { throw order.payment.idIsTaken }
    guard running.asksManager || order.approver == .operator else { throw order.payment.lacksManager }
    guard order.serverPIN == nil else {
      throw ThumblatchError(.busy, "This payment is under way. Wait for it, or cancel its prompt.")
    }
    let pin: Secret? = try call.options.pin.map(Secret.init(pin:))
    let outcome: Promise<RunningPayment.Outcome> = running.join(call)
    if let pin, let prompt = await running.prompt.value()?.id,
      let error = await runner.offer(pin, from: owner(ofPINIn: order, running), to: prompt),
      error.code != .notFound
    {
      running.leave(outcome, with: error)
    }
    return try await outcome.value { running.leave(outcome, with: .callerLeft) }.get()
  }

  private func owner(ofPINIn order: PaymentOrder, _ running: RunningPayment) -> OperatorID? {
    if case .manager(let named) = order.approver { return named }
    return running.asksManager ? nil : runner.current.sessionOperator
  }

  private func earlierTry(of order: PaymentOrder, _ call: Call) async throws -> OutboxEntry? {
    let earlier: OutboxEntry? = try await vault.payment(order.payment.id)
    try earlier?.record.checkSame(order.payment, backend: order.account.login.name, user: call.caller.user)
    return earlier
  }

  private func run(_ order: PaymentOrder, _ call: Call) async throws -> Approval {
    if let earlier = try await earlierTry(of: order, call) {
      // The app must not take what an operator approved alone for a manager's word.
      let lacksManager: Bool = order.approver != .operator && earlier.record.payer.manager == nil
      switch earlier.state {
      case .queued where lacksManager, .settled(.approved) where lacksManager:
        throw order.payment.lacksManager
      case .unknown where lacksManager:
        throw earlier.record.unknown("No manager approved it. Repeat the request without asking for one.")
      case .queued: return earlier.record.approval(as: .queued)
      case .settled(let outcome):
        await noteLearned(earlier, by: call.caller)
        var approval: Approval = try earlier.record.approval(outcome)
        if order.account.login.owner != .operator(earlier.record.payer.operator) { approval.balance = nil }
        return approval
      case .unknown: return try await settleUnknown(earlier.record, order, call)
      case .unsent: break
      }
    }
    return try await ceremony(order.account) {
      try await order.isOffline ? queue(order, call) : attempt(order, call, isResend: false)
    }
  }

  /// Asks a backend that deduplicates what became of a payment, and sends it again only if it never arrived.
  private func settleUnknown(_ record: PaymentRecord, _ order: PaymentOrder, _ call: Call) async throws
    -> Approval
  {
    let account: BackendAccount = order.account
    guard account.settings.idempotent else {
      throw record.unknown("Check with the backend before paying again.")
    }
    do {
      return try await ceremony(account) {
        // Another account would not find the payment, and would then pay it a second time. The ceremony
        // keeps a sign-in from changing the account after this check.
        guard account.login.owner == .operator(record.payer.operator),
          try account.isThat(of: record.payer, in: vault.catalog())
        else { throw record.unknown("The operator who approved it can settle it, signed in as they were.") }
        let found: Delivery? = try await tokens.request(account, call) {
          try await order.backend.lookUp(key: record.idempotencyKey, access: $0)
        }
        if let found { return try await settle(record, found, isResend: true) }
        return try await attempt(order, call, isResend: true)
      }
    } catch let error as ThumblatchError where error.code != .outcomeUnknown {
      // Whatever failed now, the first attempt may still have gone through.
      if error.code == .declined, case .settled = try? await vault.payment(record.payment.id)?.state {
        throw error
      }
      throw record.unknown(error.message, action: error.action == .none ? nil : error.action)
    }
  }
}

extension BackendAccount {
  /// Whether this login is to the account that paid, at the server that was paid at.
  func isThat(of payer: Payer, in catalog: Catalog) -> Bool {
    settings.url == payer.url
      && item(.login, in: catalog).map { $0.account == payer.account } == true
  }
}

extension PaymentRecord {
  func approval(_ outcome: Outcome) throws(ThumblatchError) -> Approval {
    switch outcome {
    case .declined(let reason): throw ThumblatchError(.declined, reason)
    case .handedOver: throw alreadyUsed
    case .approved(let transactionID, let balance):
      var approval: Approval = approval(as: .approved)
      (approval.transactionId, approval.balance) = (transactionID, balance.map(payment.money.currency.padded))
      return approval
    }
  }

  func approval(as outcome: PaymentOutcome) -> Approval {
    var approval = Approval(
      id: payment.id, outcome: outcome, amount: payment.money.decimal, currency: payment.money.currency.code,
      payee: payment.payee, operator: payer.manager?.name ?? payer.name, method: payer.method)
    if payment.action != .topUp { approval.action = payment.action }
    if payer.manager != nil { (approval.role, approval.requestedBy) = (.manager, payer.name) }
    if wasOffline == true { approval.receipt = receiptText }
    return approval
  }

  func unknown(_ detail: String, action: ErrorAction? = nil) -> ThumblatchError {
    ThumblatchError(
      .outcomeUnknown, "The payment \(payment.id.quoted) may or may not have gone through. \(detail)",
      action: action)
  }

  fileprivate var alreadyUsed: ThumblatchError {
    ThumblatchError(
      .alreadyExists, "The payment \(payment.id.quoted) has already been sent, or handed to an app to send.")
  }
}

extension Payment {
  /// It is the same payment, so a new id would pay it twice.
  fileprivate var lacksManager: ThumblatchError {
    ThumblatchError(
      .alreadyExists,
      "The payment \(id.quoted) was already asked for without a manager. Do not pay it under a new id: "
        + "repeat the request without a manager to learn its outcome.")
  }
}

extension Currency {
  /// A server's decimal text with at least this currency's decimals.
  fileprivate func padded(_ decimal: String) -> String {
    let given: Int = decimal.firstIndex(of: ".").map { decimal[$0...].count - 1 } ?? 0
    return given < decimals
      ? decimal + (given == 0 ? "." : "") + String(repeating: "0", count: decimals - given) : decimal
  }
}
