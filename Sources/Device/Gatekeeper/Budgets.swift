import ThumblatchModel

/// What each Unix user has spent of each resource and not yet got back. Spending is counted after the fact and may
/// overdraw, which then takes longer to come back.
public struct Budgets: Sendable {
  /// One user's spending as the vault keeps it, so that a restart gives nothing back.
  public struct Stored: Codable, Equatable, Sendable {
    let user: UInt32
    let resource: String
    let spent: Double
    /// In Unix seconds.
    let time: Int64
  }

  private struct Account: Hashable {
    let user: UInt32
    let resource: Resource
  }

  private struct Balance {
    let spent: Double
    let at: Instant
  }

  /// The size of the log, and the TPM's lifetime in writes, for which the budgets have their usual sizes.
  public static let usualLogSize: Int = 500_000
  public static let usualTPMLifetime: Int = 100_000
  /// Revocations that an app did not ask for, after a wrong PIN or an expiry, may use only this share of its writes to
  /// the TPM. So they never get its own changes refused.
  public static let shareForUnaskedRevocations: Double = 0.5
  /// People mistype. So each right PIN makes up for this much of a wrong one.
  private static let forgivenByRightPIN: Double = 0.2

  private var logScale: Double = 1
  private var tpmScale: Double = 1
  private var balances: [Account: Balance] = [:]
  private var stored: [Account: Balance] = [:]

  public init() {}

  /// A larger log or a more durable TPM than usual gives everyone as much more.
  public mutating func scale(toLogSize entries: Int, tpmLifetime writes: Int) {
    logScale = max(1, Double(entries) / Double(Self.usualLogSize))
    tpmScale = max(1, Double(writes) / Double(Self.usualTPMLifetime))
  }

  /// Why the user cannot spend one more now, within this share of the budget, if so.
  public func refusal(of resource: Resource, to user: UInt32, share: Double = 1, at now: Instant)
    -> ThumblatchError?
  {
    let (atOnce, perDay) = size(of: resource)
    let lacking: Double =
      spent(Account(user: user, resource: resource), in: balances, at: now) + 1 - atOnce * share
    guard lacking > 0 else { return nil }
    return ThumblatchError(
      .rateLimited,
      "Unix user \(user) has used up its budget of \(resource.counted), which is \(Int(perDay)) a day. Its app may be stuck in a loop.",
      retryAfter: .seconds(lacking / perDay * 86_400))
  }

  /// A negative amount gives some back.
  public mutating func spend(_ amount: Double, of resource: Resource, by user: UInt32, at now: Instant) {
    let account = Account(user: user, resource: resource)
    let total: Double = spent(account, in: balances, at: now) + amount
    balances[account] = total > 0 ? Balance(spent: total, at: now) : nil
  }

  /// What a caller must have left to send a PIN. Root needs nothing, so that there is always a way in to mend an app.
  public static func resources(forPINFrom caller: Caller) -> [Resource] {
    caller.standing >= .owner ? [] : [.pins, .wrongPINs]
  }

  public mutating func notePIN(from caller: Caller, wasRight: Bool, at now: Instant) {
    for resource in Self.resources(forPINFrom: caller) {
      // A wrong PIN that was taken past the budget does not put off the budget's return.
      if resource == .wrongPINs, !wasRight, refusal(of: resource, to: caller.user, at: now) != nil {
        continue
      }
      let amount: Double = resource == .wrongPINs && wasRight ? -Self.forgivenByRightPIN : 1
      spend(amount, of: resource, by: caller.user, at: now)
    }
  }

  /// Whether a wrong PIN that this user pays for replaces the vault key. The PIN is taken and counted either way.
  public func mayRevoke(forWrongPINOf user: UInt32, at now: Instant) -> Bool {
    refusal(of: .tpmWrites, to: user, share: Self.shareForUnaskedRevocations, at: now) == nil
  }

  /// An approval shows that the app's earlier tries were no loop.
  public mutating func noteApproval(for user: UInt32) {
    balances[Account(user: user, resource: .paymentTries)] = nil
  }

  /// A payment that was not declined gives a PIN check back, so that no number of sales uses them up.
  public mutating func notePayment(by user: UInt32, at now: Instant) {
    spend(-1, of: .pins, by: user, at: now)
  }

  /// What to store, or nil while what is stored is near enough. A restart can so give back a hundredth of a budget.
  public func toStore(at now: Instant, time: Int64) -> [Stored]? {
    let isOutdated: Bool = Set(balances.keys).union(stored.keys).contains { account in
      let (atOnce, present) = (size(of: account.resource).atOnce, spent(account, in: balances, at: now))
      // A device without a calendar cannot tell at its next start that a stored amount has come back since.
      return present - spent(account, in: stored, at: now) >= max(1, atOnce / 100)
        || (stored[account]?.spent ?? 0) - present >= atOnce / 10
    }
    guard isOutdated else { return nil }
    return balances.keys.map { account in
      Stored(
        user: account.user, resource: account.resource.rawValue, spent: spent(account, in: balances, at: now),
        time: time)
    }.filter { $0.spent > 0 }
  }

  /// Takes note of what the vault holds, after it was opened or written. The time since then counts, if the calendar
  /// has gone forward.
  public mutating func noteStored(_ list: [Stored], at now: Instant, time: Int64) {
    stored = [:]
    for entry in list {
      guard let resource = Resource(rawValue: entry.resource) else { continue }
      let account = Account(user: entry.user, resource: resource)
      let days: Double = max(0, Double(time) - Double(entry.time)) / 86_400
      let balance = Balance(spent: max(0, entry.spent - days * size(of: resource).perDay), at: now)
      stored[account] = balance
      if balance.spent > spent(account, in: balances, at: now) { balances[account] = balance }
    }
  }

  private func size(of resource: Resource) -> (atOnce: Double, perDay: Double) {
    let scale: Double =
      switch resource {
      case .logEntries, .pins: logScale
      case .tpmWrites: tpmScale
      case .wrongPINs, .cancels, .backendCalls, .paymentTries: 1
      }
    return (resource.usualSize.atOnce * scale, resource.usualSize.perDay * scale)
  }

  private func spent(_ account: Account, in book: [Account: Balance], at now: Instant) -> Double {
    guard let balance = book[account] else { return 0 }
    let days: Double = max(.zero, now - balance.at) / .seconds(86_400)
    return max(0, balance.spent - days * size(of: account.resource).perDay)
  }
}
