import Cryptography
import ThumblatchModel

extension Administrator {
  public static let shortestPassword: Int = 12

  /// An administrator who is not yet in the database.
  public init(name: String, password: Secret, passkeyRule: PasskeyRule) throws {
    self.init(
      id: newID(), name: try name.checked(as: "administrator's name", limit: Limits.nameCharacters),
      password: try Self.hash(of: password), added: .now, passkeyRule: passkeyRule)
  }

  fileprivate static func hash(of password: Secret) throws -> PasswordHash {
    guard password.text.count >= shortestPassword else {
      throw ThumblatchError(
        .invalidRequest, "An administrator's password needs at least \(shortestPassword) characters.")
    }
    return try PasswordHash(of: password)
  }
}

/// Who may use the web page, and what they and the commands have done.
public struct AdminPageAccess: Sendable {
  public enum Reach: Sendable {
    case fleet
    /// By their names.
    case sites([String])

    fileprivate func siteIDs(in store: Store) throws -> Set<String>? {
      guard case .sites(let names) = self else { return nil }
      return Set(try names.map { try store.sites.require(named: $0).id })
    }
  }

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  public func administrators() throws -> [Administrator] {
    try database.snapshot { try $0.administrators.all() }
  }

  public func add(_ draft: Administrator, for reach: Reach) throws -> Administrator {
    try database.transaction { store in
      var administrator: Administrator = draft
      administrator.sites = try reach.siteIDs(in: store)
      if let other = try store.administrators.find(named: administrator.name) {
        throw ThumblatchError(
          .alreadyExists, "The administrator \(other.name.quoted) already exists. Nothing was changed.")
      }
      try store.administrators.save(administrator)
      try Throttle(administrator: administrator.name).clear(in: store)
      return administrator
    }
  }

  /// Ends their sessions, and any wait after wrong passwords.
  public func setPassword(_ password: Secret, ofAdministrator name: String) throws -> Administrator {
    let hash: PasswordHash = try Administrator.hash(of: password)
    return try database.transaction { store in
      var administrator: Administrator = try Self.administrator(name, in: store)
      administrator.password = hash
      try store.administrators.save(administrator)
      try store.administrators.removeSessions(of: administrator)
      try Throttle(administrator: name).clear(in: store)
      return administrator
    }
  }

  /// What is nil stays as it is. It holds for their open sessions too.
  public func change(_ name: String, passkeyRule: Administrator.PasskeyRule?, reach: Reach?) throws
    -> Administrator
  {
    try database.transaction { store in
      var administrator: Administrator = try Self.administrator(name, in: store)
      administrator.passkeyRule = passkeyRule ?? administrator.passkeyRule
      if let reach { administrator.sites = try reach.siteIDs(in: store) }
      try store.administrators.save(administrator)
      return administrator
    }
  }

  /// Lets someone who has lost their passkeys in by password again. It ends their sessions, and any wait.
  public func removePasskeys(ofAdministrator name: String) throws -> Administrator {
    try database.transaction { store in
      var administrator: Administrator = try Self.administrator(name, in: store)
      try administrator.passkeys.forEach(store.administrators.remove)
      administrator.passkeys = []
      try store.administrators.removeSessions(of: administrator)
      try Throttle(administrator: name).clear(in: store)
      return administrator
    }
  }

  public func removeAdministrator(_ name: String) throws -> Administrator {
    try database.transaction { store in
      let administrator: Administrator = try Self.administrator(name, in: store)
      try store.administrators.remove(administrator)
      return administrator
    }
  }

  /// The newest `limit` that hold `text`, oldest first.
  public func adminActions(holding text: String, limit: Int) throws -> [AdminAction] {
    var found: [AdminAction] = []
    var next: String? = ""
    while let after = next, found.count < limit {
      let search = Search(scope: .fleet, text: text, after: after, limit: min(limit - found.count, 1000))
      let page: Page<AdminAction> = try database.snapshot { try $0.searches.adminActions(matching: search) }
      (found, next) = (found + page.items, page.next)
    }
    return found.reversed()
  }

  private static func administrator(_ name: String, in store: Store) throws -> Administrator {
    guard let administrator = try store.administrators.find(named: name) else {
      throw ThumblatchError(
        .notFound, "There is no administrator \(name.quoted). \"admin list\" shows them all.")
    }
    return administrator
  }
}
