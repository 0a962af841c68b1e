import BackendWire
import ThumblatchModel

extension ConfirmationRecord {
  public static let usualLifetime: Duration = .seconds(300)
  // These three limits keep the list of pending confirmations small enough for an agent to accept.
  fileprivate static let mostPending: Int = 100
  fileprivate static let longestBindingBytes: Int = 8192
  fileprivate static let deepestPayload: Int = 16
}

extension Store {
  /// Stores a confirmation and queues a push to each of the account's keys, so call it in `BackendDatabase.pushing`.
  func startConfirmation(
    _ action: ChallengeAPI.ConfirmationStart, for account: Account, lifetime: Duration, at now: Moment
  ) throws -> (ConfirmationRecord, pushes: Int) {
    let expires: Moment = now + lifetime
    let binding = ActionBinding(
      confirmationId: newID(),
      actionType: try action.actionType.checked(
        as: "action type", limit: ChallengeAPI.ConfirmationStart.typeCharacters),
      actionPayload: action.actionPayload, expiresAt: expires.timestamp)
    let text: String = try binding.text()
    guard text.utf8.count <= ConfirmationRecord.longestBindingBytes,
      JSONValue.object(action.actionPayload).depth <= ConfirmationRecord.deepestPayload
    else {
      throw ThumblatchError(
        .tooLarge,
        "The action is past the limit of \(ConfirmationRecord.longestBindingBytes) bytes or \(ConfirmationRecord.deepestPayload) levels."
      )
    }
    let keys: [ChallengeKey] = try self.keys.challengeKeys(of: account)
    guard !keys.isEmpty else {
      throw ThumblatchError(
        .notRegistered,
        "\(account.name.quoted) has no key of the challenge dialect that could confirm. Register one first.")
    }
    let pending: [ConfirmationRecord] = try confirmations.all(of: account, pendingAt: now)
    guard pending.count < ConfirmationRecord.mostPending else {
      throw ThumblatchError(
        .rateLimited,
        "\(account.name.quoted) has \(pending.count) pending confirmations, which is the limit.",
        retryAfter: pending.map { $0.expires - now }.min())
    }
    let record = ConfirmationRecord(
      account: account.id, accountName: account.name, binding: binding, bindingText: text,
      challenge: BoundChallenge.confirm(binding: text), created: now, expires: expires)
    try confirmations.add(record)
    let addresses: [String?] = try keys.map {
      try $0.pushAddress ?? $0.device.flatMap(devices.find(id:))?.pushAddress
    }
    return (
      record,
      try push(PushPayload(.confirmationRequest, confirmationId: record.id), to: addresses, until: expires)
    )
  }
}

extension JSONValue {
  fileprivate var depth: Int {
    switch self {
    case .array(let elements): 1 + (elements.map(\.depth).max() ?? 0)
    case .object(let members): 1 + (members.values.map(\.depth).max() ?? 0)
    case .null, .bool, .number, .string: 0
    }
  }
}
