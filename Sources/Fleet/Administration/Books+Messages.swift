import BackendWire
import ThumblatchModel

/// What the administrator can ask of people and tell them.
extension Books {
  public enum Audience: Sendable {
    case account(String)
    case device(String)
  }

  private static let longestConfirmation: Duration = .seconds(86_400)

  /// Also returns how many push addresses are told.
  public func startConfirmation(
    _ action: ChallengeAPI.ConfirmationStart, for name: String, lifetime: Duration
  )
    throws -> (ConfirmationRecord, pushes: Int)
  {
    guard (.seconds(1)...Self.longestConfirmation).contains(lifetime) else {
      throw ThumblatchError(
        .invalidRequest, "The lifetime must be from 1s to \(Self.longestConfirmation.spelled).")
    }
    return try pushing {
      try $0.startConfirmation(action, for: Self.account(named: name, in: $0), lifetime: lifetime, at: .now)
    }
  }

  public func confirmation(_ id: String) throws -> ConfirmationRecord {
    guard let record = try snapshot({ try $0.confirmation(id: id.trimmed) }) else {
      throw ThumblatchError(
        .notFound, "There is no confirmation \(id.quoted). \"confirmation list\" shows them all.")
    }
    return record
  }

  /// Those of one account or of all, oldest first.
  public func confirmations(of name: String?) throws -> [ConfirmationRecord] {
    try snapshot { store in
      let accounts: [Account] = try name.map { [try Self.account(named: $0, in: store)] } ?? store.accounts()
      return try accounts.flatMap { try store.confirmations(of: $0, pendingAt: nil) }
    }.sorted { $0.created < $1.created }
  }

  /// Returns how many push addresses it goes to. An alert has no other way to a device, so none is an error.
  public func alert(_ audience: Audience, type: String, message: String) throws -> Int {
    let payload = try PushPayload(
      .securityAlert, alertType: type.checked(as: "alert type", limit: Limits.nameCharacters),
      message: message.checked(as: "message", limit: Limits.purposeCharacters))
    return try pushing { store in
      let now: Moment = .now
      let addresses: [String?]
      switch audience {
      case .device(let id): addresses = [try Self.workingDevice(id, in: store).pushAddress]
      case .account(let name):
        let account: Account = try Self.account(named: name, in: store)
        // A device hears it once, at its keys' addresses if they have any.
        let keys: [ChallengeKey] = try store.challengeKeys(of: account).filter { $0.pushAddress != nil }
        let reached: Set<String?> = Set(keys.map(\.device))
        addresses =
          try keys.map(\.pushAddress)
          + store.devices(of: account, at: now).filter { !reached.contains($0.id) }.map(\.pushAddress)
      }
      let count: Int = try store.push(payload, to: addresses, until: now + PushCache.lifetime)
      guard count > 0 else {
        throw ThumblatchError(
          .notRegistered, "No push address is registered for that, so the alert was not sent.")
      }
      return count
    }
  }
}
