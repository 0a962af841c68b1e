import Posix
import ThumblatchModel

/// Puts back into the roster the changes that a restore has undone, from the sealed copies that a device has kept.
struct RosterRecovery {
  let store: Store

  /// It may queue pushes. A change that the roster has, or that a later one has replaced, does nothing.
  func merge(_ changes: [PersonRecord], at now: Moment) throws {
    let before: [PersonRecord] = try store.roster.people()
    let lost: [PersonRecord] = Self.lost(changes, from: before)
    let (version, newest): (Int64, Int64) = (try store.roster.version(), changes.map(\.changedIn).max() ?? 0)
    guard !lost.isEmpty || newest > version else { return }
    for person in lost {
      if let old = before.first(where: { $0.id == person.id }), old.name != person.name {
        try store.roster.rememberName(of: old)
      }
      try store.roster.save(person)
    }
    for person in lost { try mendAccount(of: person) }
    try store.roster.saveVersion(max(version, newest))
    _ = try store.reviseRoster(at: now)
    Log.warning("the roster lacked changes to \(lost.count) people, as after a restore; it has caught up")
  }

  /// The changes that are news. Leaving is final, and two people who work in the fleet never get one name.
  private static func lost(_ changes: [PersonRecord], from people: [PersonRecord]) -> [PersonRecord] {
    let stored: [String: PersonRecord] = Dictionary(people.map { ($0.id, $0) }) { first, _ in first }
    var lost: [String: PersonRecord] = [:]
    for change in changes {
      let old: PersonRecord? = lost[change.id] ?? stored[change.id]
      guard old?.left == nil, change.left != nil || change.changedIn > old?.changedIn ?? 0 else { continue }
      lost[change.id] = change
    }
    while true {
      let present: [PersonRecord] = stored.merging(lost) { $1 }.values.filter { $0.left == nil }
      let namesakes: [PersonRecord] = Dictionary(grouping: present, by: \.name).values.filter { $0.count > 1 }
        .flatMap { $0 }
      guard let oldest = namesakes.filter({ lost[$0.id] != nil }).min(by: { $0.changedIn < $1.changedIn })
      else {
        return lost.values.sorted { $0.changedIn < $1.changedIn }
      }
      lost[oldest.id] = nil
    }
  }

  /// Disables a leaver's account again, or enables that of someone who had returned.
  private func mendAccount(of person: PersonRecord) throws {
    guard let account = try person.account.flatMap(store.accounts.find(named:)),
      try RosterAdministration.holder(of: account, besides: person, in: store) == nil
    else { return }
    if let left = person.left {
      _ = try RosterAdministration.disable(account, since: left, in: store)
    } else if let disabled = try store.accounts.disabledSince(account: account.id),
      disabled.unixSeconds <= person.changedIn
    {
      _ = try RosterAdministration.claim(account, for: person, in: store)
    }
  }
}
