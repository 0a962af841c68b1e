import Cryptography
import ThumblatchModel

/// What the administrator can do with the feed: let services read it, have it sent, and look at its approvals.
public struct FeedAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// The token is shown this once: only its hash is kept.
  public func addServiceToken(named text: String) throws -> Secret {
    let (record, token) = (ServiceToken(name: try Self.name(text), added: .now), Secret.newToken())
    try database.transaction { store in
      guard try !store.feed.serviceTokens().contains(where: { $0.name == record.name }) else {
        throw ThumblatchError(.alreadyExists, "There is a service token \(record.name.quoted) already.")
      }
      try store.feed.add(record, hash: token.hashed)
    }
    return token
  }

  public func serviceTokens() throws -> [ServiceToken] {
    try database.snapshot { try $0.feed.serviceTokens() }
  }

  public func removeServiceToken(named text: String) throws -> ServiceToken {
    try database.transaction { store in
      // The message does not quote the name, in case the token itself was pasted in its place.
      guard let token = try store.feed.serviceTokens().first(where: { $0.name == text.trimmed.lowercased() })
      else {
        throw ThumblatchError(
          .notFound, "No service token has this name. \"service-token list\" shows them all.")
      }
      try store.feed.remove(token)
      return token
    }
  }

  /// It gets the events that come from now on.
  public func addWebhook(named text: String, url: String) throws -> Webhook {
    let (name, url): (String, String) = (try Self.name(text), try Webhook.checked(url: url))
    // First in short transactions, which are no action of the administrator's.
    try AdminAction.$current.withValue(nil) { while try !Feed(database: database).placeNewEvents() {} }
    return try database.transaction { store in
      guard try !store.feed.webhooks().contains(where: { $0.name == name }) else {
        throw ThumblatchError(.alreadyExists, "There is a webhook \(name.quoted) already.")
      }
      let hook = Webhook(
        name: name, url: url, key: Secret(randomBytes(32)), added: .now,
        position: try store.feed.lastPosition(),
        due: Moment(unixMilliseconds: 0))
      try store.feed.save(hook)
      return hook
    }
  }

  /// It keeps its secret and its place, and is tried at once.
  public func moveWebhook(named name: String, to url: String) throws -> Webhook {
    let url: String = try Webhook.checked(url: url)
    return try database.transaction { store in
      var hook: Webhook = try Self.webhook(named: name, in: store)
      (hook.url, hook.failures, hook.problem) = (url, 0, nil)
      (hook.due, hook.claim) = (Moment(unixMilliseconds: 0), nil)
      try store.feed.save(hook)
      return hook
    }
  }

  /// Each with the number of events that it has yet to take.
  public func webhooks() throws -> [(hook: Webhook, waiting: Int64)] {
    try database.snapshot { store in
      try store.feed.webhooks().map { ($0, try store.feed.countEvents(after: $0.position)) }
    }
  }

  public func removeWebhook(named name: String) throws -> Webhook {
    try database.transaction { store in
      let hook: Webhook = try Self.webhook(named: name, in: store)
      try store.feed.remove(hook)
      return hook
    }
  }

  /// The last ones to arrive, oldest first.
  public func approvals(of device: String?, limit: Int) throws -> [ApprovalEntry] {
    try database.snapshot { store in
      try store.approvals.newest(limit, of: device.map { try store.devices.require(id: $0).id })
        .compactMap(store.approvals.entry(hash:))
    }
  }

  private static func name(_ text: String) throws -> String { try text.checkedAsWord("name").lowercased() }

  private static func webhook(named name: String, in store: Store) throws -> Webhook {
    guard let hook = try store.feed.webhooks().first(where: { $0.name == name.trimmed.lowercased() }) else {
      throw ThumblatchError(.notFound, "There is no webhook \(name.quoted). \"webhook list\" shows them all.")
    }
    return hook
  }
}
