import Backends
import Configuration
import EventLoop
import Gatekeeper
import Posix
import ThumblatchModel
import Vault

/// Finds out, unasked, what became of the payments whose outcome is unknown. It never sends one again.
@ServiceActor
final class Settlement {
  private enum Finding {
    case outcome(PaymentRecord.Outcome)
    /// Asking again after a pause may help.
    case notYet
    /// Nobody can say until something else changes.
    case nothing

    init(_ delivery: Delivery) { self = PaymentRecord.Outcome(delivery).map(Finding.outcome) ?? .notYet }
  }

  private static let pause: Duration = .seconds(60)

  private unowned let agent: Agent
  private let errand: Errand = Errand("settling payments")
  private var session: UInt64?
  /// An app that was just told to repeat a payment has the account to itself until then.
  private var leftToApp: ByPaymentID<Instant> = ByPaymentID()
  private var isStopped: Bool = false

  init(agent: Agent) {
    self.agent = agent
    errand.work = { [unowned self] in try await settleAll() }
  }

  /// Call it whenever the session may have changed.
  func update() {
    guard session != agent.runner.gate.sessionEpoch else { return }
    session = agent.runner.gate.sessionEpoch
    leftToApp.removeAll()
    askAgain()
  }

  func tryEnded(of id: String) {
    update()
    leftToApp.removeAll { $0 <= .now }
    leftToApp[id] = .now + Self.pause
    askAgain()
  }

  /// For when there is a new payment to ask about, or a new way to ask.
  func askAgain() {
    let isNeeded: Bool = !isStopped && ((try? agent.vault.catalog().outbox.unknownCount) ?? 0) > 0
    isNeeded ? errand.start() : errand.stop()
    agent.wakeForwarding()
  }

  func stop() {
    isStopped = true
    errand.stop()
    for forwarder in agent.forwarding.values { forwarder.stop() }
  }

  private func settleAll() async throws {
    var failure: (any Error)?
    var isPending: Bool = false
    for record in try await agent.vault.unknownPayments() {
      do {
        // Asking may void its key, and it may have gone back to unsent while an earlier one was asked about.
        guard try await isOurs(record.payment.id) else { continue }
        let finding: Finding = try await ask(about: record)
        if case .notYet = finding { isPending = true }
        guard case .outcome(let outcome) = finding else { continue }
        guard try await isOurs(record.payment.id) else { continue }
        try await agent.vault.advance(record.payment.id, to: .settled(outcome))
        agent.announce(record, outcome)
      } catch {
        failure = error
      }
    }
    errand.interval = isPending ? Self.pause : nil
    if let failure { throw failure }
  }

  /// An app that is repeating a payment gets the backend's answer itself.
  private func isOurs(_ id: String) async throws -> Bool {
    guard agent.runningPayments[id] == nil, try await agent.vault.payment(id)?.state == .unknown else {
      return false
    }
    return agent.runningPayments[id] == nil
  }

  private func ask(about record: PaymentRecord) async throws -> Finding {
    guard let backend = agent.backend(named: record.backend),
      case .webauthn(let client) = backend, backend.settings.url == record.payer.url
    else { return .nothing }
    if let device = agent.push.deviceClient(of: record.backend),
      let answer = try await device.settlePayment(key: record.idempotencyKey)
    {
      return Finding(answer)
    }
    let login = ItemKey(
      owner: .operator(record.payer.operator), kind: .login, user: nil, name: record.backend)
    let account = BackendAccount(backend: backend, login: login)
    guard backend.settings.idempotent, agent.runner.current.sessionOperator == record.payer.operator,
      try account.isThat(of: record.payer, in: agent.vault.catalog())
    else { return .nothing }
    guard leftToApp[record.payment.id].map({ $0 <= .now }) != false else { return .notYet }
    let found: Delivery? = try await agent.tokens.request(account, .own) {
      try await client.lookUp(key: record.idempotencyKey, access: $0)
    }
    return found.map(Finding.init) ?? .nothing
  }
}

extension PaymentRecord.Outcome {
  /// Nil for a delivery that settles nothing.
  init?(_ delivery: Delivery) {
    switch delivery {
    case .approved(let receipt):
      self = .approved(transactionID: receipt.transactionID, balance: receipt.balance)
    case .declined(let reason): self = .declined(reason: reason)
    case .notSent, .unauthorized, .unknown: return nil
    }
  }
}
