import BackendWire
import ThumblatchModel

/// What the administrator can ask of people and tell them.
public struct MessageAdministration: Sendable {
  public enum Recipient: Sendable {
    case account(String)
    case device(String)
  }

  private static let longestConfirmation: Duration = .seconds(86_400)

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// Returns the confirmation, and how many push addresses are told of it.
  public func startConfirmation(
    _ action: ChallengeAPI.ConfirmationStart, for name: String, lifetime: Duration
  )
    throws -> (ConfirmationRecord, pushes: Int)
  {
    guard (.seconds(1)...Self.longestConfirmation).contains(lifetime) else {
      throw ThumblatchError(
        .invalidRequest, "The lifetime must be from 1s to \(Self.longestConfirmation.spelled).")
    }
    return try database.pushing {
      try $0.startConfirmation(action, for: $0.accounts.require(named: name), lifetime: lifetime, at: .now)
    }
  }

  public func confirmation(_ id: String) throws -> ConfirmationRecord {
    guard let record = try database.snapshot({ try $0.confirmations.find(id: id.trimmed) }) else {
      throw ThumblatchError(
        .notFound, "There is no confirmation \(id.quoted). \"confirmation list\" shows them all.")
    }
    return record
  }

  /// Those of one account or of all, oldest first.
  public func confirmations(of name: String?) throws -> [ConfirmationRecord] {
    try database.snapshot { store in
      let accounts: [Account] =
        try name.map { [try store.accounts.require(named: $0)] } ?? store.accounts.all()
      return try accounts.flatMap { try store.confirmations.all(of: $0, pendingAt: nil) }
    }.sorted { $0.created < $1.created }
  }

  /// Returns how many push addresses it goes to. An alert travels only by push, so having no address is an error.
  public func alert(_ recipient: Recipient, type: String, message: String) throws -> Int {
    let payload = try PushPayload(
      .securityAlert, alertType: type.checked(as: "alert type", limit: Limits.nameCharacters),
      message: message.checked(as: "message", limit: Limits.purposeCharacters))
    return try database.pushing { store in
      let now: Moment = .now
      let addresses: [String?]
      switch recipient {
      case .device(let id): addresses = [try store.devices.requireUnrevoked(id: id).pushAddress]
      case .account(let name):
        let account: Account = try store.accounts.require(named: name)
        // A device whose keys have push addresses gets it there, and not at its own address as well.
        let keys: [ChallengeKey] = try store.keys.challengeKeys(of: account).filter { $0.pushAddress != nil }
        let reached: Set<String?> = Set(keys.map(\.device))
        addresses =
          try keys.map(\.pushAddress)
          + store.devices.all(of: account, at: now).filter { !reached.contains($0.id) }.map(\.pushAddress)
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
