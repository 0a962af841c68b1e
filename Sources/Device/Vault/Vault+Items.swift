import Gatekeeper
import ThumblatchModel

/// What the areas that use items share: finding the item of a grant, and loading its key.
extension Vault {
  /// The item that the terms allow to be changed.
  func managed(under terms: Terms) throws(ThumblatchError) -> (ItemKey, Item) {
    guard case .manage(let key, let policy) = terms.deed else { throw .wrongGrant }
    return (key, try item(key, ruledBy: policy))
  }

  /// The item that the terms allow to be used.
  func usable(_ kind: ItemKey.Kind, for use: Use, under terms: Terms) throws(ThumblatchError) -> (
    ItemKey, Item
  ) {
    guard case .use(let key, let policy, use) = terms.deed, key.kind == kind else { throw .wrongGrant }
    let item: Item = try item(key, ruledBy: policy)
    try item.checkUsable()
    return (key, item)
  }

  /// The gate ruled on a policy that the caller looked up, so it must be the item's.
  private func item(_ key: ItemKey, ruledBy policy: Policy) throws(ThumblatchError) -> Item {
    guard let item = try catalog().item(key) else { throw key.notFound }
    guard item.policy == policy else {
      throw ThumblatchError(
        .notPermitted, "\(key.name.quoted) was replaced in the meantime. Try again.", action: .retry)
    }
    return item
  }

  func load(_ version: Item.Version, of key: ItemKey, in store: Store) throws -> any LoadedKey {
    if let loadedKey, loadedKey.row == version.row.id { return loadedKey.key }
    loadedKey = nil
    let loaded: any LoadedKey = try store.anchor.load(
      store.value(of: version, key).bytes, row: version.row, inHardware: version.inHardware)
    loadedKey = (version.row.id, loaded)
    return loaded
  }

  /// Loads a key while its prompt waits, so that only the signing itself is left after the touch.
  func preload(_ key: ItemKey) {
    // A failure here will come up again, and be reported, when the key is used.
    _ = try? withStore { store in
      try store.catalog.item(key).map { try load($0.current(), of: key, in: store) }
    }
  }

  /// For when the device locks.
  public func unloadKey() { loadedKey = nil }

  func deleteItem(under terms: Terms) throws(ThumblatchError) {
    let (key, _) = try managed(under: terms)
    try commit { draft, _ in
      draft[key] = nil
      draft.revokes = true
      draft.note(.wipe, under: terms)
    }
  }
}
