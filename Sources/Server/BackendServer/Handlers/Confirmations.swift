import BackendWire
import HTTPServer
import ThumblatchModel

/// Actions that wait for one of the account's keys to approve or reject them.
struct Confirmations: Sendable {
  let form: SignedForm

  func start(_ call: Call, by login: Login, in store: Store) throws -> Response {
    let (record, _): (ConfirmationRecord, Int) = try Refusal.checking {
      try store.startConfirmation(
        call.body(readBy: ChallengeAPI.ConfirmationStart.init(body:)), for: login.account,
        lifetime: ConfirmationRecord.usualLifetime, at: call.now)
    }
    return try .ok("Started.", reply(record, at: call.now))
  }

  func status(_ call: Call, by login: Login, in store: Store) throws -> Response {
    let record: ConfirmationRecord = try Self.record(for: call, of: login.account, in: store)
    return try .ok("The confirmation.", reply(record, at: call.now))
  }

  func pending(_ call: Call, by caller: KeyLogin, in store: Store) throws -> Response {
    let records: [ConfirmationRecord] = try store.confirmations.all(
      of: caller.login.account, pendingAt: call.now)
    return try .ok(
      "The pending confirmations.",
      ChallengeAPI.ConfirmationList(confirmations: records.map { reply($0, at: call.now) }))
  }

  func approve(_ call: Call, by caller: KeyLogin, in store: Store) throws -> Response {
    try decide(call, as: .approved, by: caller, in: store) { record in
      let request: ChallengeAPI.Approval = try call.body()
      guard request.deviceId == caller.key.id else {
        throw Refusal(.deviceNotRegistered, "\"deviceId\" is not the device that this token was issued to.")
      }
      let signature: Bytes = try form.verified(
        request.signedChallenge, of: record.challenge, by: caller.key.claim.publicKey,
        else: .verificationFailed)
      return .approved(signature: signature, form: form)
    }
  }

  func reject(_ call: Call, by caller: KeyLogin, in store: Store) throws -> Response {
    try decide(call, as: .rejected, by: caller, in: store) { _ in
      let reason: String? = try call.optionalBody(ChallengeAPI.Rejection.self)?.reason
      return .rejected(reason: try Refusal.label(reason, as: "reason", limit: Limits.purposeCharacters))
    }
  }

  /// The first decision stands. The same one again gets the same answer, so a lost answer does no harm.
  private func decide(
    _ call: Call, as wanted: ChallengeAPI.ConfirmationState,
    by caller: KeyLogin, in store: Store, checking: (ConfirmationRecord) throws -> ConfirmationRecord.Outcome
  ) throws -> Response {
    let (account, key): (Account, ChallengeKey) = (caller.login.account, caller.key)
    var record: ConfirmationRecord = try Self.record(for: call, of: account, in: store)
    let outcome: ConfirmationRecord.Outcome = try checking(record)
    // The clock is read here, so that nothing is approved after someone was told that it had expired.
    switch record.state {
    case wanted: break
    case .pending:
      record.verdict = .init(outcome: outcome, key: key.id, publicKey: key.claim.publicKey, time: call.now)
      try store.confirmations.saveVerdict(of: record)
    case .expired: throw Refusal(.invalidChallenge, "The confirmation has expired.")
    case .approved, .rejected:
      throw Refusal(.conflict, "The confirmation is already \(record.state.rawValue).")
    }
    return try .ok(
      "Decided.", ChallengeAPI.Decision(success: true, confirmationId: record.id, status: wanted.rawValue))
  }

  private static func record(for call: Call, of account: Account, in store: Store) throws
    -> ConfirmationRecord
  {
    guard let record = try store.confirmations.find(id: call.parameter), record.account == account.id else {
      throw Refusal(.confirmationNotFound, "This account has no confirmation \(call.parameter.quoted).")
    }
    return record
  }

  private func reply(_ record: ConfirmationRecord, at now: Moment) -> ChallengeAPI.Confirmation {
    ChallengeAPI.Confirmation(
      confirmationId: record.id, actionType: record.binding.actionType,
      actionPayload: .object(record.binding.actionPayload), createdAt: record.created.timestamp,
      expiresAt: record.binding.expiresAt, status: record.state(at: now).rawValue,
      challenge: form.challenge(for: record.challenge), binding: record.bindingText)
  }
}
