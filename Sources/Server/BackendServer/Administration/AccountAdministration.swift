import Cryptography
import ThumblatchModel

extension Account {
  /// The longest email address.
  private static let nameCharacters: Int = 254

  /// An account that is not yet in the database.
  public init(name: String, password: Secret, balance: Money) throws {
    self.init(
      id: newID(), name: try name.checked(as: "account name", limit: Self.nameCharacters),
      password: try PasswordHash(of: password), balance: balance)
  }
}

/// What the backend's administrator can do with accounts.
public struct AccountAdministration: Sendable {
  /// Fifteen digits survive a client that reads JSON numbers as doubles.
  private static let largestBalance: Int64 = 999_999_999_999_999

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// A site whose account of this name a restore has lost pays from the new one.
  public func add(_ account: Account) throws {
    try database.pushing { store in
      if let other = try store.accounts.find(named: account.name) {
        throw ThumblatchError(
          .alreadyExists, "The account \(other.name.quoted) already exists. Nothing was changed.")
      }
      try store.accounts.add(account)
      for var site in try store.sites.all()
      where site.account.map(Account.folded) == Account.folded(account.name) {
        try store.reviseRoster(of: &site, at: .now)
      }
    }
  }

  /// Adds an amount in the account's own currency. Payments that were held for want of it are then entered.
  public func credit(_ name: String, amount: String) throws -> Account {
    do {
      return try add(amount, to: name)
    } catch let outage as Outage {
      throw ThumblatchError(
        .storageFailed,
        "The credit may or may not have been made, since \(outage). Look at account list before you repeat it."
      )
    }
  }

  private func add(_ amount: String, to name: String) throws -> Account {
    try database.pushing { store in
      var account: Account = try store.accounts.require(named: name)
      let currency: Currency = account.balance.currency
      let credit: Money = try Money(typed: amount, currency: currency)
      guard account.balance.minorUnits <= Self.largestBalance - credit.minorUnits else {
        let largest = Money(minorUnits: Self.largestBalance, currency: currency)
        throw ThumblatchError(
          .tooLarge, "The balance would pass the limit of \(largest). Nothing was changed.")
      }
      account.balance = Money(minorUnits: account.balance.minorUnits + credit.minorUnits, currency: currency)
      try store.accounts.saveBalance(of: account)
      try store.enterProvenClaims(on: account, at: .now)
      return try store.accounts.require(named: name)
    }
  }

  /// Replaces the password, and ends the account's logins, since whoever knew the old one may have opened them.
  /// Returns how many there were.
  public func setPassword(_ password: Secret, of name: String) throws -> (Account, logins: Int) {
    let hash = try PasswordHash(of: password)
    return try database.pushing { store in
      let (account, now): (Account, Moment) = (try store.accounts.require(named: name), .now)
      try store.accounts.savePassword(hash, of: account)
      try Throttle(passwordOf: account.name).clear(in: store)
      for device in try store.devices.all(of: account, at: now) {
        _ = try store.order(.signOut, account: account.name, to: device, at: now)
      }
      return (account, try store.logins.removeSessions(of: account, on: nil, at: now))
    }
  }

  /// Sets the PIN that may pay the account's top-ups. Nil removes it.
  public func setPIN(_ pin: Secret?, of name: String) throws -> Account {
    guard pin?.text == pin?.text.trimmed else {
      throw ThumblatchError(.invalidRequest, "The PIN begins or ends with a space. Remove it from the file.")
    }
    let hash: PasswordHash? = try pin.map { try PasswordHash(of: Secret(newPIN: $0.text)) }
    return try database.transaction { store in
      var account: Account = try store.accounts.require(named: name)
      account.pin = hash
      try store.accounts.savePIN(of: account)
      try Throttle(pinOf: account).clear(in: store)
      return account
    }
  }

  public func accounts() throws -> [Account] { try database.snapshot { try $0.accounts.all() } }
}
