import Cryptography
import ThumblatchModel

extension Account {
  /// The longest email address.
  private static let nameCharacters: Int = 254

  /// An account that is not yet in the books.
  public init(name: String, password: Secret, balance: Money) throws {
    self.init(
      id: newID(), name: try name.checked(as: "account name", limit: Self.nameCharacters),
      password: try PasswordHash(of: password), balance: balance)
  }
}

/// What the backend's administrator can do with accounts.
extension Books {
  /// Fifteen digits survive a client that reads JSON numbers as doubles.
  private static let largestBalance: Int64 = 999_999_999_999_999

  public func add(_ account: Account) throws {
    try transaction { store in
      if let other = try store.account(named: account.name) {
        throw ThumblatchError(
          .alreadyExists, "The account \(other.name.quoted) already exists. Nothing was changed.")
      }
      try store.add(account)
    }
  }

  /// Adds an amount in the account's own currency.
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
    try transaction { store in
      var account: Account = try Self.account(named: name, in: store)
      let currency: Currency = account.balance.currency
      let credit: Money = try Money(parsing: amount, currency: currency)
      guard account.balance.minorUnits <= Self.largestBalance - credit.minorUnits else {
        let largest = Money(minorUnits: Self.largestBalance, currency: currency)
        throw ThumblatchError(
          .tooLarge, "The balance would pass the limit of \(largest). Nothing was changed.")
      }
      account.balance = Money(minorUnits: account.balance.minorUnits + credit.minorUnits, currency: currency)
      try store.saveBalance(of: account)
      return account
    }
  }

  /// Lets a PIN pay the account's top-ups, or with nil no longer.
  public func setPIN(_ pin: Secret?, of name: String) throws -> Account {
    guard pin?.text == pin?.text.trimmed else {
      throw ThumblatchError(.invalidRequest, "The PIN begins or ends with a space. Remove it from the file.")
    }
    let hash: PasswordHash? = try pin.map { try PasswordHash(of: Secret(newPIN: $0.text)) }
    return try transaction { store in
      var account: Account = try Self.account(named: name, in: store)
      account.pin = hash
      try store.savePIN(of: account)
      try Throttle(pinOf: account).clear(in: store)
      return account
    }
  }

  public func accounts() throws -> [Account] { try snapshot { try $0.accounts() } }

  /// The payments of one account or of all, oldest first.
  public func payments(of name: String?) throws -> [PaymentRecord] {
    try snapshot { store in
      let accounts: [Account] = try name.map { [try Self.account(named: $0, in: store)] } ?? store.accounts()
      return try accounts.flatMap { try store.payments(of: $0, matching: PaymentFilter()).reversed() }
    }.sorted { $0.created < $1.created }
  }

  static func account(named name: String, in store: any Store) throws -> Account {
    if let account = try store.account(named: name) { return account }
    let hint: String =
      try name.nearest(in: store.accounts().map(\.name)).map { "Did you mean \($0.quoted)?" }
      ?? "\"account list\" shows them all."
    throw ThumblatchError(.notFound, "There is no account \(name.quoted). \(hint)")
  }
}
