import BackendWire
import HTTPServer
import ThumblatchModel

/// Actions that wait for one of the account's keys to approve or reject them.
struct Confirmations: Sendable {
  let books: Books
  let form: SignedForm

  func start(_ call: Call) throws -> Response {
    try books.pushing { store in
      let account: Account = try call.account(in: store)
      let (record, _): (ConfirmationRecord, Int) = try Refusal.checking {
        try store.startConfirmation(
          call.body(readBy: ChallengeAPI.ConfirmationStart.init(body:)), for: account,
          lifetime: ConfirmationRecord.usualLifetime, at: call.now)
      }
      return try .ok("Started.", reply(record, at: call.now))
    }
  }

  func status(_ call: Call) throws -> Response {
    let record: ConfirmationRecord = try books.snapshot {
      try Self.record(for: call, of: call.account(in: $0), in: $0)
    }
    return try .ok("The confirmation.", reply(record, at: call.now))
  }

  func pending(_ call: Call) throws -> Response {
    let records: [ConfirmationRecord] = try books.snapshot {
      try $0.confirmations(of: call.signedLogin(in: $0).0, pendingAt: call.now)
    }
    return try .ok(
      "The pending confirmations.",
      ChallengeAPI.ConfirmationList(confirmations: records.map { reply($0, at: call.now) }))
  }

  func approve(_ call: Call) throws -> Response {
    try decide(call, as: .approved) { record, key in
      let request: ChallengeAPI.Approval = try call.body()
      guard request.deviceId == key.id else {
        throw Refusal(.deviceNotRegistered, "\"deviceId\" is not the device that this token was issued to.")
      }
      let signature: Bytes = try form.verified(
        request.signedChallenge, of: record.challenge, by: key.claim.publicKey, else: .verificationFailed)
      return .approved(signature: signature, form: form)
    }
  }

  func reject(_ call: Call) throws -> Response {
    try decide(call, as: .rejected) { _, _ in
      let reason: String? = try call.optionalBody(ChallengeAPI.Rejection.self)?.reason
      return .rejected(reason: try Refusal.label(reason, as: "reason", limit: Limits.purposeCharacters))
    }
  }

  /// The first decision stands. The same one again gets the same answer, so a lost answer does no harm.
  private func decide(
    _ call: Call, as wanted: ChallengeAPI.ConfirmationState,
    checking: @Sendable (ConfirmationRecord, ChallengeKey) throws -> ConfirmationRecord.Outcome
  ) throws -> Response {
    try books.transaction { store in
      let (account, key): (Account, ChallengeKey) = try call.signedLogin(in: store)
      var record: ConfirmationRecord = try Self.record(for: call, of: account, in: store)
      let outcome: ConfirmationRecord.Outcome = try checking(record, key)
      // The clock is read here, so that nothing is approved after someone was told that it had expired.
      switch record.state {
      case wanted: break
      case .pending:
        record.verdict = .init(outcome: outcome, key: key.id, publicKey: key.claim.publicKey, time: call.now)
        try store.saveVerdict(of: record)
      case .expired: throw Refusal(.invalidChallenge, "The confirmation has expired.")
      case .approved, .rejected:
        throw Refusal(.conflict, "The confirmation is already \(record.state.rawValue).")
      }
      return try .ok(
        "Decided.", ChallengeAPI.Decision(success: true, confirmationId: record.id, status: wanted.rawValue))
    }
  }

  private static func record(for call: Call, of account: Account, in store: any Store) throws
    -> ConfirmationRecord
  {
    guard let record = try store.confirmation(id: call.parameter), record.account == account.id else {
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
