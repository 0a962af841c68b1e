import Cryptography
import ThumblatchModel

extension Administrator {
  public static let shortestPassword: Int = 12

  /// One who is not yet in the books.
  public init(name: String, password: Secret) throws {
    self.init(
      id: newID(), name: try name.checked(as: "administrator's name", limit: Limits.nameCharacters),
      password: try Self.hash(of: password), added: .now)
  }

  fileprivate static func hash(of password: Secret) throws -> PasswordHash {
    guard password.text.count >= shortestPassword else {
      throw ThumblatchError(
        .invalidRequest, "An administrator's password needs at least \(shortestPassword) characters.")
    }
    return try PasswordHash(of: password)
  }
}

extension AdminStore {
  func administrator(named name: String) throws -> Administrator? {
    try administrators().first { Account.folded($0.name) == Account.folded(name) }
  }
}

/// Who may use the web page, and what they and the commands have done.
extension Books {
  public func administrators() throws -> [Administrator] { try snapshot { try $0.administrators() } }

  public func add(_ administrator: Administrator) throws {
    try transaction { store in
      if let other = try store.administrator(named: administrator.name) {
        throw ThumblatchError(
          .alreadyExists, "The administrator \(other.name.quoted) already exists. Nothing was changed.")
      }
      try store.save(administrator)
      try Throttle(administrator: administrator.name).clear(in: store)
    }
  }

  /// Ends their sessions, and any wait after wrong passwords.
  public func setPassword(_ password: Secret, ofAdministrator name: String) throws -> Administrator {
    let hash: PasswordHash = try Administrator.hash(of: password)
    return try transaction { store in
      var administrator: Administrator = try Self.administrator(name, in: store)
      administrator.password = hash
      try store.save(administrator)
      try store.removeSessions(of: administrator)
      try Throttle(administrator: name).clear(in: store)
      return administrator
    }
  }

  public func removeAdministrator(_ name: String) throws -> Administrator {
    try transaction { store in
      let administrator: Administrator = try Self.administrator(name, in: store)
      try store.remove(administrator)
      return administrator
    }
  }

  /// The newest `limit` that hold `text`, oldest first.
  public func adminActions(holding text: String, limit: Int) throws -> [AdminAction] {
    var found: [AdminAction] = []
    var next: String? = ""
    while let after = next, found.count < limit {
      let search = Search(text: text, after: after, limit: min(limit - found.count, 1000))
      let page: Page<AdminAction> = try snapshot { try $0.adminActions(matching: search) }
      (found, next) = (found + page.items, page.next)
    }
    return found.reversed()
  }

  private static func administrator(_ name: String, in store: any Store) throws -> Administrator {
    guard let administrator = try store.administrator(named: name) else {
      throw ThumblatchError(
        .notFound, "There is no administrator \(name.quoted). \"admin list\" shows them all.")
    }
    return administrator
  }
}
