import Audit
import Cryptography
import Gatekeeper
import ThumblatchModel

extension ItemStore {
  /// A backup of an item that was made exportable.
  public func export(_ grant: consuming Grant, _ kind: ItemKey.Kind, to recovery: PublicKey)
    throws(ThumblatchError) -> Bytes
  {
    let terms: Terms = try vault.accept(grant)
    let (key, item) = try vault.usable(kind, for: .export(to: recovery.x963), under: terms)
    try item.checkExportable()
    let sealed: Bytes = try vault.withStore { store in
      let versions: [Backup.Version] = try item.versions.map { version in
        var value: Secret = try store.value(of: version, key)
        if kind == .key {
          value = try PrivateKey(
            stored: value.bytes, password: version.row.keyPassword
          ).der()
        }
        return Backup.Version(number: version.number, created: version.created, value: value)
      }
      return try Backup(
        kind: kind, name: item.name, policy: item.policy, traits: item.traits, expires: item.expires,
        versions: versions
      ).sealed(to: recovery)
    }
    try vault.logUse(.exported, under: terms, detail: sha256(recovery.der).hex)
    return sealed
  }

  public func restore(_ grant: consuming Grant, _ backup: Backup) throws(ThumblatchError) -> Item {
    let terms: Terms = try vault.accept(grant)
    guard case .manage(let key, backup.policy) = terms.deed, key.kind == backup.kind else {
      throw .wrongGrant
    }
    return try vault.commit { draft, _ in
      try draft.checkVacant(key)
      let versions: [Item.Version] = try backup.versions.map { old in
        guard key.kind == .key else { return try draft.addVersion(of: key, value: old.value) }
        return try draft.addVersion(
          of: key, NewKey(software: PrivateKey(parsing: old.value)), number: old.number, created: old.created)
      }
      var item: Item = try draft.create(
        key, backup.policy, backup.traits, versions: versions, under: terms, as: .imported)
      item.expires = backup.expires
      draft[key] = item
      return item
    }
  }
}

extension Item {
  public func checkExportable() throws(ThumblatchError) {
    guard !traits.isExportable else { return }
    throw ThumblatchError(
      .notPermitted, "\(name.quoted) was not made with --exportable, so it can never leave this device.")
  }
}
