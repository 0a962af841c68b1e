import Audit
import Gatekeeper
import Posix
import Synchronization
import ThumblatchModel

/// How keys get new versions and lose old ones, and how items expire.
extension ItemStore {
  /// Starts an item's lifetime again, or a new one. A key also gets a new version.
  public func renew(_ grant: consuming Grant, expiry: Expiry?) throws(ThumblatchError) -> Item {
    let terms: Terms = try vault.accept(grant)
    let (key, item) = try vault.managed(under: terms)
    guard key.kind == .key || key.kind == .secret else { throw .wrongGrant }
    _ = try item.current()
    return try vault.commit { draft, store in
      var item: Item = key.kind == .key ? try draft.rotated(item, key, in: store.anchor) : item
      item.traits.expiry = expiry ?? item.traits.expiry
      item.expires = item.traits.expiry?.time(from: WallClock.unixSeconds)
      item.hasExpired = false
      draft.revokes = draft.revokes || draft[key].map(item.mustRevoke) == true
      if item.traits.dependsOnDate { try WallClock.checkSet(forDatesOf: key.name) }
      try item.checkRenewed()
      draft[key] = item
      draft.note(key.kind == .key ? .rotated : .renewed, under: terms)
      return item
    }
  }

  /// Destroys one older version, or with nil all of them.
  public func retire(_ grant: consuming Grant, version number: Int?) throws(ThumblatchError) -> Item {
    let terms: Terms = try vault.accept(grant)
    var (key, item) = try vault.managed(under: terms)
    let newest: Int = try item.current().number
    guard try number.map(item.version)?.number != newest else {
      throw ThumblatchError(.notPermitted, "Version \(newest) is in use. Rotate the key first, or delete it.")
    }
    guard item.versions.count > 1 else { return item }
    item.versions.removeAll { $0.number != newest && (number == nil || $0.number == number) }
    try vault.commit { draft, _ in
      draft[key] = item
      draft.revokes = true
      draft.note(.retired, under: terms) { $0.detail = number.map(String.init) ?? "all older versions" }
    }
    return item
  }

  /// Does what the item's own schedule asks for by now, if anything. The owner's grant was given when
  /// the schedule was set, and its app's budget pays. A scheduled rotation does not put off the expiry.
  public func runSchedule(of key: ItemKey) throws(ThumblatchError) -> AuditRecord.Event? {
    let now: Int64 = WallClock.unixSeconds
    guard let item = try catalog().item(key), !item.isDestroyed, !item.hasExpired else { return nil }
    let event: AuditRecord.Event = item.isExpired(at: now) ? .expired : .rotated
    guard event == .expired || item.nextRotation.map({ $0 <= now }) == true else { return nil }
    // An item whose date has passed is refused whether or not this has marked it.
    for resource in [Resource.logEntries, .tpmWrites] {
      let share: Double = event == .expired && resource == .tpmWrites ? Budgets.shareForUnaskedRevocations : 1
      let refusal: ThumblatchError? = key.user.flatMap { user in
        vault.budgets.withLock { $0.refusal(of: resource, to: user, share: share, at: .now) }
      }
      if let refusal { throw refusal }
    }
    try vault.commit { draft, store in
      draft.payer = key.user
      if event == .expired {
        draft[key]?.hasExpired = true
        draft.revokes = true
      } else {
        draft[key] = try draft.rotated(item, key, in: store.anchor)
      }
      draft.log.append(
        AuditRecord(event) {
          ($0.item, $0.user, $0.subject, $0.detail) = (
            key.label, key.user, key.owner.operatorID, "on schedule"
          )
        })
    }
    return event
  }
}

extension Draft {
  fileprivate mutating func rotated(_ item: Item, _ key: ItemKey, in anchor: any Anchor) throws -> Item {
    guard item.versions.count < Limits.keyVersions else {
      throw ThumblatchError(
        .tooLarge, "The key has reached the limit of \(Limits.keyVersions) versions. Retire older ones first."
      )
    }
    var item: Item = item
    item.certificate = nil
    item.versions.append(
      try addVersion(of: key, NewKey(item.traits, in: anchor), number: item.current().number + 1))
    (revokes, isDispensable) = (true, true)
    return item
  }
}

extension Item {
  public func version(_ number: Int) throws(ThumblatchError) -> Version {
    _ = try current()
    guard let version = versions.first(where: { $0.number == number }) else {
      throw ThumblatchError(.notFound, "The key \(name.quoted) has no version \(number).")
    }
    return version
  }
}

extension Owner {
  fileprivate var operatorID: String? { self == .device ? nil : bagName }
}
