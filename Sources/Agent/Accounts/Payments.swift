import BackendWire
import Backends
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Approving a payment: challenge, prompt, signature and outbox, in that order, and only then the backend.
extension Agent {
  func approve(_ request: Approve, _ call: Call) async throws -> Approval {
    let payment = try Payment(
      id: request.id, amount: request.amount, currency: request.currency, payee: request.payee,
      fields: request.fields ?? [:])
    while let running = runningPayments[payment.id], running.isAbandoned { await running.ended.value() }
    let account: BackendAccount = try account(request.backend, call)
    try account.backend.check(payment)
    if let running = runningPayments[payment.id] { return try await join(running, payment, account, call) }
    let running = RunningPayment(payment, backend: account.login.name, user: call.caller.user)
    runningPayments[payment.id] = running
    let outcome: Promise<RunningPayment.Outcome> = running.join(call)
    running.start(call) { [self] call in
      defer { runningPayments[payment.id] = nil }
      return try await run(payment, account, call)
    }
    return try await outcome.value { running.leave(outcome, with: .callerLeft) }.get()
  }

  private func join(_ running: RunningPayment, _ payment: Payment, _ account: BackendAccount, _ call: Call)
    async throws -> Approval
  {
    guard running.payment == payment, running.backend == account.login.name, running.user == call.caller.user
    else {
      throw payment.idIsTaken
    }
    let pin: Secret? = try call.options.pin.map(Secret.init(pin:))
    let outcome: Promise<RunningPayment.Outcome> = running.join(call)
    if let pin, let prompt = await running.prompt.value()?.id,
      let error = await runner.offer(pin, from: runner.current.sessionOperator, to: prompt),
      error.code != .notFound
    {
      running.leave(outcome, with: error)
    }
    return try await outcome.value { running.leave(outcome, with: .callerLeft) }.get()
  }

  private func run(_ payment: Payment, _ account: BackendAccount, _ call: Call) async throws -> Approval {
    let earlier: OutboxEntry? = try await vault.payment(payment.id)
    try earlier?.record.checkSame(payment, backend: account.login.name, user: call.caller.user)
    if let earlier {
      switch earlier.state {
      case .settled(let outcome): return try earlier.record.approval(outcome)
      case .unknown: return try await settleUnknown(earlier.record, account, call)
      case .unsent: break
      }
    }
    return try await ceremony(account) { try await signAndSend(payment, account, call, isResend: false) }
  }

  /// Asks a backend that deduplicates what became of a payment, and sends it again only if it never arrived.
  private func settleUnknown(_ record: PaymentRecord, _ account: BackendAccount, _ call: Call) async throws
    -> Approval
  {
    guard account.backend.settings.idempotent else {
      throw record.unknown("Check with the backend before paying again.")
    }
    do {
      return try await ceremony(account) {
        // Another account would not find the payment, and would then pay it a second time. The ceremony
        // keeps a sign-in from changing the account after this check.
        guard let facts = record.approvals.last?.facts, account.login.owner == .operator(facts.operator),
          try vault.catalog().item(account.login)?.account == facts.account
        else {
          throw record.unknown("The operator who approved it can settle it, signed in as they were.")
        }
        let found: Delivery? = try await tokens.request(account, call) {
          try await account.backend.lookUp(key: record.idempotencyKey, access: $0)
        }
        if let found { return try await settle(record, found, isResend: true) }
        return try await signAndSend(record.payment, account, call, isResend: true)
      }
    } catch let error as ThumblatchError where error.code != .outcomeUnknown {
      // Whatever failed now, the first attempt may still have gone through.
      if error.code == .declined, case .settled = try? await vault.payment(record.payment.id)?.state {
        throw error
      }
      throw record.unknown(error.message, action: error.action == .none ? nil : error.action)
    }
  }

  /// It runs inside the account's ceremony.
  private func signAndSend(_ payment: Payment, _ account: BackendAccount, _ call: Call, isResend: Bool)
    async throws -> Approval
  {
    let (challenge, access) = try await challenge(for: account, call)
    let settings = account.backend.settings
    ServiceActor.spawn { [vault] in await vault.prepare(account.approvalKey) }
    let grant: Grant = try await runner.authorize(
      .approve(account.approvalKey, settings.approvalProof, payment), purpose: payment.purpose, for: call)
    runningPayments[payment.id]?.promptEnded()
    let device: String = try vault.catalog().deviceID
    let record: PaymentRecord = try await vault.approve(grant) { facts, credential, key in
      Statement(
        prefix: AuthenticatorData(
          rpID: settings.rpID, flags: [.userPresent, .userVerified], counter: credential.signCount
        ).bytes,
        text: try ClientData.assertion(
          challenge: challenge, origin: settings.origin,
          envelope: Envelope(payment, key: key, device: device, facts)))
    }
    // From here on neither a lock nor a caller who leaves stops it.
    return try await ServiceActor.uncancelled { [self] in
      try await send(record, account, access: access, call, isResend: isResend)
    }
  }

  /// The backend's challenge, and the access token that fetched it.
  private func challenge(for account: BackendAccount, _ call: Call) async throws -> (Bytes, Secret) {
    guard tokens.isSignedIn(account.login) else { throw account.login.signInRequired }
    guard let credential = try vault.catalog().item(account.approvalKey)?.credential else {
      throw account.approvalKey.notRegistered
    }
    let (options, access) = try await tokens.request(account, call) {
      (try await account.backend.assertionChallenge(access: $0), $0)
    }
    guard options.allowedCredentials.isEmpty || options.allowedCredentials.contains(Bytes(credential.id))
    else {
      throw account.approvalKey.notRegistered
    }
    return (options.challenge, access)
  }

  private func send(
    _ record: PaymentRecord, _ account: BackendAccount, access: Secret, _ call: Call, isResend: Bool
  ) async throws -> Approval {
    guard let signed = record.approvals.last else { throw account.approvalKey.notRegistered }
    let verified: (token: Secret, access: Secret)
    do {
      verified = try await tokens.request(account, call, using: access) { access in
        let token: Secret = try await account.backend.verify(
          credentialID: Bytes(signed.credential.id), clientData: Bytes(signed.statement.text),
          authenticatorData: Bytes(signed.statement.prefix), signature: Bytes(signed.signature),
          userHandle: Bytes(signed.credential.userHandle), access: access)
        return (token, access)
      }
    } catch let error as ThumblatchError where error.code == .declined && !isResend {
      return try await settle(record, .declined(error.message), isResend: false)
    }
    try await vault.advance(record.payment.id, to: .unknown)
    let delivery: Delivery
    do {
      delivery = try await tokens.request(account, call, using: verified.access) { access in
        let delivery: Delivery = await account.backend.pay(
          record.payment, key: record.idempotencyKey, verificationToken: verified.token, access: access,
          isResend: isResend)
        guard delivery != .unauthorized else { throw AccessTokenRefused() }
        return delivery
      }
    } catch let error as ThumblatchError {
      delivery = .notSent(error)
    }
    return try await settle(record, delivery, isResend: isResend)
  }

  private func settle(_ record: PaymentRecord, _ delivery: Delivery, isResend: Bool) async throws -> Approval
  {
    let outcome: PaymentRecord.Outcome
    switch delivery {
    case .approved(let receipt):
      outcome = .approved(transactionID: receipt.transactionID, balance: receipt.balance)
    case .declined(let reason): outcome = .declined(reason: reason)
    case .unknown(let cause):
      guard backends.contains(where: { $0.settings.name == record.backend && $0.settings.idempotent }) else {
        throw record.unknown("\(cause) Check with the backend before paying again.")
      }
      throw record.unknown("\(cause) Repeat the request with the same id to settle it.", action: .retry)
    case .unauthorized: throw record.unknown("The backend refused the access token.")
    case .notSent(let error):
      if !isResend { try await vault.advance(record.payment.id, to: .unsent) }
      throw error
    }
    do {
      try await vault.advance(record.payment.id, to: .settled(outcome))
    } catch {
      // The caller must still hear the truth. The outbox keeps it as unknown, which never pays twice.
      Log.error("a payment's outcome was not saved: \(error)")
    }
    return try record.approval(outcome)
  }
}

extension PaymentRecord {
  fileprivate func approval(_ outcome: Outcome) throws(ThumblatchError) -> Approval {
    switch outcome {
    case .declined(let reason): throw ThumblatchError(.declined, reason)
    case .approved(let transactionID, let balance):
      return Approval(
        id: payment.id, outcome: .approved, amount: payment.money.decimal,
        currency: payment.money.currency.code,
        payee: payment.payee, transactionId: transactionID, balance: balance,
        operator: approvals.last?.facts.operatorName ?? "", method: approvals.last?.facts.method ?? .none)
    }
  }

  fileprivate func unknown(_ detail: String, action: ErrorAction? = nil) -> ThumblatchError {
    ThumblatchError(
      .outcomeUnknown, "The payment \(payment.id.quoted) may or may not have gone through. \(detail)",
      action: action)
  }
}

extension Envelope {
  fileprivate init(_ payment: Payment, key: String, device: String, _ facts: ApprovalFacts) {
    self.init(
      id: key, reference: payment.id, action: Envelope.topUpAction, amount: payment.money.decimal,
      currency: payment.money.currency.code, payee: payment.payee, fields: payment.fields, device: device,
      operator: facts.operatorName, approver: facts.operatorName, method: facts.method,
      counter: String(facts.counter),
      time: WallClock.timestamp(facts.time), clockTrusted: facts.clockTrusted, previous: facts.previous)
  }
}
