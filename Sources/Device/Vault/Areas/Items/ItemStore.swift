import Audit
import Cryptography
import Gatekeeper
import Posix
import ThumblatchModel

/// Apps' secrets and keys.
public final class ItemStore: VaultArea {
  /// Stores a secret, in place of any of that name.
  public func put(_ grant: consuming Grant, secret value: Secret, traits: Traits) throws(ThumblatchError)
    -> Item
  {
    let terms: Terms = try vault.accept(grant)
    guard case .manage(let key, let policy) = terms.deed, key.kind == .secret else { throw .wrongGrant }
    return try vault.commit { draft, _ in
      let version: Item.Version = try draft.addVersion(of: key, value: value)
      let item: Item = try draft.create(key, policy, traits, versions: [version], under: terms)
      try item.checkRenewed()
      return item
    }
  }

  public func release(_ grant: consuming Grant) throws(ThumblatchError) -> Secret {
    let terms: Terms = try vault.accept(grant)
    let (key, item) = try vault.usable(.secret, for: .release, under: terms)
    let value: Secret = try vault.withStore { try $0.value(of: item.current(), key) }
    try vault.logUse(.release, under: terms)
    return value
  }

  public func delete(_ grant: consuming Grant) throws(ThumblatchError) {
    try vault.deleteItem(under: vault.accept(grant))
  }
}

extension Item {
  /// Throws if it was destroyed or has expired.
  public func checkUsable() throws(ThumblatchError) {
    _ = try current()
    if expires != nil { try WallClock.checkSet(forDatesOf: name) }
    guard isExpired(at: WallClock.unixSeconds), let expires else { return }
    throw ThumblatchError(
      .expired,
      "\(name.quoted) expired at \(WallClock.timestamp(expires)). \(kind == .key ? "Rotate" : "Renew or replace") it."
    )
  }

  /// Whether putting it in the other's place revokes. An older database must not bring back another rule or a later expiry.
  func mustRevoke(_ old: Item) -> Bool {
    var oldTraits: Traits = old.traits
    oldTraits.expiry = traits.expiry
    return !old.isDestroyed
      && (old.policy != policy || oldTraits != traits || expires ?? .max < old.expires ?? .max)
  }

  /// A new value or version keeps a fixed date of expiry, and is of no use if that has passed.
  func checkRenewed() throws(ThumblatchError) {
    guard isExpired(at: WallClock.unixSeconds) else { return }
    throw ThumblatchError(
      .expired, "The date on which \(name.quoted) expires has passed. Give a new one with --expires.")
  }
}

extension Traits {
  var dependsOnDate: Bool { expiry?.time(from: 0) != nil || rotateEvery != nil }
}

extension Store {
  func value(of version: Item.Version, _ key: ItemKey) throws -> Secret {
    Secret(try row(version.row, about: key.rowContext, called: "The \(key.kind.rawValue) \(key.name.quoted)"))
  }
}

extension Draft {
  mutating func addVersion(of key: ItemKey, value: Secret) throws -> Item.Version {
    Item.Version(
      number: 1, created: WallClock.unixSeconds, publicKey: nil, inHardware: false,
      row: try addRow(value.bytes, about: key.rowContext))
  }

  /// Puts a new item in place of any of its name.
  @discardableResult
  mutating func create(
    _ key: ItemKey, _ policy: Policy, _ traits: Traits, versions: [Item.Version], under terms: Terms,
    as event: AuditRecord.Event = .created
  ) throws -> Item {
    guard (key.owner == .device) == (policy.owner == .device) else { throw ThumblatchError.wrongGrant }
    if traits.dependsOnDate { try WallClock.checkSet(forDatesOf: key.name) }
    if let old = self[key] {
      if !old.isDestroyed { try terms.checkMayReplace(itemWith: old.policy) }
    } else if catalog.items(of: key.owner).count(where: { $0.user == key.user }) >= Limits.itemsPerOwner {
      throw ThumblatchError(
        .tooLarge, "The limit of \(Limits.itemsPerOwner) items for one owner is reached. Delete one first.")
    }
    let item = Item(
      kind: key.kind, user: key.user, name: key.name, policy: policy, traits: traits,
      created: WallClock.unixSeconds, versions: versions,
      expires: traits.expiry?.time(from: WallClock.unixSeconds))
    revokes = revokes || self[key].map(item.mustRevoke) == true
    self[key] = item
    isDispensable = true
    note(event, under: terms) { $0.item = key.label }
    return item
  }
}
