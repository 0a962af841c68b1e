import BackendWire
import ThumblatchModel

/// What a change to the roster did.
public struct RosterChange: Sendable {
  public let person: PersonRecord
  /// The roster's, after the change.
  public let version: Int64
  /// How many of a leaver's logins were ended.
  public let logins: Int
}

/// What the administrator can do with the roster. Each change wakes the devices that have joined.
public struct RosterAdministration: Sendable {
  /// The most bytes that the roster may have as JSON. Written as a JSON string it can double, and must still fit in a reply.
  private static let largestRoster: Int = Limits.backendReplyBytes * 3 / 8

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// Oldest first, including those who have left.
  public func roster() throws -> (version: Int64, people: [PersonRecord]) {
    try database.snapshot { (try $0.roster.version(), try $0.roster.people()) }
  }

  /// Naming an `account` that was disabled enables it again.
  public func addPerson(_ name: String, role: Role, account: String?) throws -> RosterChange {
    let name = try OperatorName(name)
    return try database.pushing { store in
      guard try store.roster.people().count(where: { $0.left == nil }) < Limits.operators else {
        throw ThumblatchError(.tooLarge, "The roster has reached its limit of \(Limits.operators) people.")
      }
      return try Self.enter(
        PersonRecord(id: newID(), name: name, role: role, added: .now), account: account, in: store)
    }
  }

  /// What is nil stays as it is. Someone whose account was known only by their name keeps it under a new one.
  public func changePerson(_ name: String, newName: String?, role: Role?, account: String?) throws
    -> RosterChange
  {
    try database.pushing { store in
      var person: PersonRecord = try Self.person(named: name, in: store)
      let name: OperatorName = try newName.map { try OperatorName($0) } ?? person.name
      if name != person.name {
        person.account = try Self.account(of: person, in: store)?.name
        try store.roster.rememberName(of: person)
      }
      person.name = name
      person.role = role ?? person.role
      return try Self.enter(person, account: account, in: store)
    }
  }

  /// Marks a leaver and disables their account.
  ///
  /// The account's keys can no longer sign in. They are not revoked, so that what they signed before leaving still settles.
  public func markLeft(_ name: String) throws -> RosterChange {
    try database.pushing { store in
      let now: Moment = .now
      var person: PersonRecord = try Self.person(named: name, in: store)
      var logins: Int = 0
      if let account = try Self.account(of: person, in: store) {
        logins = try Self.disable(account, since: now, in: store)
        person.account = account.name
      }
      let version: Int64 = try store.reviseRoster(at: now)
      (person.left, person.leftIn, person.changedIn) = (now, version, version)
      try store.roster.save(person)
      return RosterChange(person: person, version: version, logins: logins)
    }
  }

  private static func enter(_ draft: PersonRecord, account: String?, in store: Store) throws
    -> RosterChange
  {
    var person: PersonRecord = draft
    let others: [PersonRecord] = try store.roster.people().filter { $0.id != draft.id }
    if let other = others.first(where: { $0.left == nil && $0.name == draft.name }) {
      throw ThumblatchError(
        .alreadyExists, "\(other.name.description.quoted) is already on the roster. Nothing was changed.")
    }
    guard try JSON.encode((others + [person]).map(\.entry)).count <= largestRoster else {
      throw ThumblatchError(
        .tooLarge, "The roster, with its leavers, has reached its limit of \(largestRoster >> 10) KiB.")
    }
    if let account {
      person.account = try claim(store.accounts.require(named: account), for: draft, in: store)
    }
    person.changedIn = try store.reviseRoster(at: .now)
    try store.roster.save(person)
    return RosterChange(person: person, version: person.changedIn, logins: 0)
  }

  /// Disables a leaver's account, and returns how many logins that ended.
  static func disable(_ account: Account, since left: Moment, in store: Store) throws -> Int {
    let now: Moment = .now
    for device in try store.devices.all(of: account, at: now) {
      _ = try store.order(.signOut, account: account.name, to: device, at: now)
    }
    try store.accounts.setDisabled(account, since: store.accounts.disabledSince(account: account.id) ?? left)
    return try store.logins.removeSessions(of: account, on: nil, at: now)
  }

  /// Gives the account to the person, enables it if it was disabled, and returns its name.
  static func claim(_ account: Account, for person: PersonRecord, in store: Store) throws
    -> String
  {
    if let other = try holder(of: account, besides: person, in: store) {
      throw ThumblatchError(
        .alreadyExists, "The account \(account.name.quoted) belongs to \(other.name.description.quoted).")
    }
    if let left = try store.accounts.disabledSince(account: account.id) {
      // A leaver's keys must not come back to life, nor may what they signed while the account was disabled.
      for key in try store.keys.all(of: account) where key.revoked == nil {
        _ = try store.revoke(key, at: .now, asOf: left)
      }
      try store.accounts.setDisabled(account, since: nil)
    }
    return account.name
  }

  /// The one that was named, or else one of their own name that is nobody else's.
  private static func account(of person: PersonRecord, in store: Store) throws -> Account? {
    guard let account = try store.accounts.find(named: person.account ?? person.name.description),
      try holder(of: account, besides: person, in: store) == nil
    else { return nil }
    return account
  }

  static func holder(of account: Account, besides person: PersonRecord, in store: Store) throws
    -> PersonRecord?
  {
    try store.roster.people().first { $0.left == nil && $0.id != person.id && $0.account == account.name }
  }

  private static func person(named text: String, in store: Store) throws -> PersonRecord {
    let (name, people): (OperatorName, [PersonRecord]) = (try OperatorName(text), try store.roster.people())
    if let person = people.first(where: { $0.name == name && $0.left == nil }) { return person }
    if let left = people.last(where: { $0.name == name })?.left {
      throw ThumblatchError(.notFound, "\(text.quoted) left at \(left.timestamp).")
    }
    let hint: String =
      text.nearest(in: people.filter { $0.left == nil }.map(\.name.description))
      .map { "Did you mean \($0.quoted)?" } ?? "\"roster list\" shows everyone."
    throw ThumblatchError(.notFound, "\(text.quoted) is not on the roster. \(hint)")
  }
}
