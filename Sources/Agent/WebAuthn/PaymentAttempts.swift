import Backends
import Configuration
import EventLoop
import FoundationEssentials
import Gatekeeper
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

/// One try at a payment: challenge, prompt, signature and outbox, in that order, and only then the backend.
/// All of it runs inside the account's ceremony.
extension Agent {
  func attempt(_ order: PaymentOrder, _ call: Call, isResend: Bool) async throws -> Approval {
    if let pin = order.serverPIN { return try await attempt(order, serverPIN: pin, call, isResend: isResend) }
    let (record, access, _) = try await sign(order, call)
    // From here on neither a lock nor a caller who leaves stops it.
    return try await ServiceActor.uncancelled { [self] in
      try await send(record, order, access: access, call, isResend: isResend)
    }
  }

  /// Returns the payment as the outbox now has it, and the access token that fetched its challenge.
  func sign(_ order: PaymentOrder, _ call: Call) async throws -> (PaymentRecord, access: Secret, Terms) {
    let (challenge, access) = try await challenge(for: order, call)
    let (record, terms) = try await prove(order, .online(challenge: challenge), call)
    return (record, access, terms)
  }

  /// Takes the proof of whoever must approve the payment, and signs it.
  func prove(_ order: PaymentOrder, _ occasion: ApprovalOccasion, _ call: Call) async throws -> (
    record: PaymentRecord, terms: Terms
  ) {
    let (payment, settings, key) = (order.payment, order.account.settings, order.account.approvalKey)
    ServiceActor.spawn { [vault] in await vault.prepare(key) }
    let approver: Approver = runner.current.approver(of: payment, at: settings.name, wanted: order.approver)
    let grant: Grant = try await runner.authorize(
      .approve(key, settings.approvalProof, payment, by: approver), purpose: order.purpose, for: call)
    runningPayments[payment.id]?.promptEnded()
    let terms: Terms = grant.terms
    let site = ApprovalSite(url: settings.url, rpID: settings.rpID, origin: settings.origin)
    return (try await vault.approve(grant, for: site, occasion), terms)
  }

  func credential(of account: BackendAccount) throws -> Item.Credential {
    guard tokens.isSignedIn(account) else { throw account.login.signInRequired }
    guard let credential = try vault.catalog().item(account.approvalKey)?.credential else {
      throw account.approvalKey.notRegistered
    }
    return credential
  }

  /// Has the backend check the signature. Returns its verification token, and the access token that worked.
  func verify(_ record: PaymentRecord, _ order: PaymentOrder, access: Secret, _ call: Call) async throws -> (
    token: Secret, access: Secret
  ) {
    guard let signed = record.approvals.last else { throw order.account.approvalKey.notRegistered }
    if let manager = record.payer.manager, let device = push.deviceClient(of: record.backend) {
      do {
        try await device.register(manager: manager.name, key: manager.publicKey)
      } catch is DeviceClient.UnknownDevice {
        throw ThumblatchError(.signInRequired, "The backend no longer knows this device. Sign in again.")
      }
    }
    return try await tokens.request(order.account, call, using: access) { access in
      let token: Secret = try await order.backend.verify(
        credentialID: Bytes(signed.credential.id), clientData: Bytes(signed.statement.text),
        authenticatorData: Bytes(signed.statement.prefix),
        signature: Bytes(signed.signature), userHandle: Bytes(signed.credential.userHandle), access: access)
      return (token, access)
    }
  }

  func settle(_ record: PaymentRecord, _ delivery: Delivery, isResend: Bool) async throws -> Approval {
    let outcome: PaymentRecord.Outcome
    switch delivery {
    case .approved(let receipt):
      outcome = .approved(transactionID: receipt.transactionID, balance: receipt.balance)
    case .declined(let reason): outcome = .declined(reason: reason)
    case .unknown(let cause):
      guard settings.backends.contains(where: { $0.name == record.backend && $0.idempotent }) else {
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

  /// A wrong PIN and a stale token both get 401, and a replay would count as a second wrong PIN. So the
  /// token is refreshed first, and the request is made once.
  private func attempt(_ order: PaymentOrder, serverPIN pin: Secret, _ call: Call, isResend: Bool)
    async throws -> Approval
  {
    let account: BackendAccount = order.account
    let access: Secret = try await tokens.token(for: account, replacing: tokens[account.login]?.value, call).0
      .value
    let record: PaymentRecord = try await vault.enter(
      runner.authorize(
        .payByServerPIN(account.login, account.settings.approvalProof, order.payment),
        purpose: order.purpose, for: call), at: account.settings.url)
    return try await ServiceActor.uncancelled { [self] in
      try await vault.advance(record.payment.id, to: .unknown)
      let delivery: Delivery = await order.backend.pay(
        record.payment, key: record.idempotencyKey, by: .serverPIN(pin), access: access, isResend: isResend)
      let wrong: Delivery = .notSent(
        ThumblatchError(.wrongPIN, "The backend says that the account's PIN is wrong."))
      return try await settle(record, delivery == .unauthorized ? wrong : delivery, isResend: isResend)
    }
  }

  private func challenge(for order: PaymentOrder, _ call: Call) async throws -> (Bytes, access: Secret) {
    let account: BackendAccount = order.account
    let credential: Item.Credential = try credential(of: account)
    let (options, access) = try await tokens.request(account, call) {
      (try await order.backend.assertionChallenge(access: $0), $0)
    }
    guard options.allowedCredentials.isEmpty || options.allowedCredentials.contains(Bytes(credential.id))
    else {
      throw account.approvalKey.notRegistered
    }
    return (options.challenge, access)
  }

  private func send(
    _ record: PaymentRecord, _ order: PaymentOrder, access: Secret, _ call: Call, isResend: Bool
  ) async throws -> Approval {
    let verified: (token: Secret, access: Secret)
    do {
      verified = try await verify(record, order, access: access, call)
    } catch let error as ThumblatchError where error.code == .declined && !isResend {
      return try await settle(record, .declined(error.message), isResend: false)
    }
    try await vault.advance(record.payment.id, to: .unknown)
    let delivery: Delivery
    do {
      delivery = try await tokens.request(order.account, call, using: verified.access) { access in
        let delivery: Delivery = await order.backend.pay(
          record.payment, key: record.idempotencyKey, by: .verificationToken(verified.token), access: access,
          isResend: isResend)
        guard delivery != .unauthorized else { throw AccessTokenRefused() }
        return delivery
      }
    } catch let error as ThumblatchError {
      delivery = .notSent(error)
    }
    return try await settle(record, delivery, isResend: isResend)
  }
}
