import Gatekeeper
import Posix
import ThumblatchModel

/// The time that this device has seen go by. Templates age by it, and not by the date alone, so that no setting of
/// the clock makes one old.
struct RetentionClock: Codable, Sendable {
  /// When it was last advanced, in Unix seconds.
  var seen: Int64
  /// Seconds by the calendar, since the first finger or since the upgrade that brought this count.
  var counted: Int64 = 0
  /// Seconds for which the agent has run, by the boot clock, which nobody can set. Nil for none.
  var ran: Int64?

  /// A long gap may be a device that was switched off, or a clock that is wrong. It counts for nothing.
  func advanced(to now: Int64, afterRunning running: Int64, retention: Int64) -> RetentionClock {
    let longestGap: Int64 = min(31 * 86_400, retention / 4)
    return RetentionClock(
      seen: now, counted: counted + ((0...longestGap).contains(now - seen) ? now - seen : 0),
      ran: (ran ?? 0) + running)
  }
}

extension Catalog {
  /// Seconds until the calendar has moved on by a day since `enforceRetention` last wrote. Nil while there is no finger.
  public func retentionDue(at now: Int64) -> Int64? {
    guard operators.values.contains(where: { !$0.templates.isEmpty }) else { return nil }
    guard let seen = device.retention?.seen, abs(now - seen) < 86_400 else { return 0 }
    return seen + 86_400 - now
  }

  /// Seconds without use. The running time proves them by itself. By the calendar, the count and the date must both.
  public func disuse(of template: Template, at now: Int64) -> Int64 {
    let byCalendar: Int64 = min(
      (device.retention?.counted ?? 0) - (template.countedAtUse ?? 0), now - template.lastUsed)
    return max(0, byCalendar, (device.retention?.ran ?? 0) - (template.ranAtUse ?? 0))
  }
}

extension StaffStore {
  /// Advances the counts, and destroys the templates that went unused for `retention` seconds. Only that replaces
  /// the vault key. `running` is the seconds since the last call, or since the agent began to count.
  public func enforceRetention(of retention: Int64, afterRunning running: Int64) throws(ThumblatchError) {
    let now: Int64 = WallClock.unixSeconds
    try vault.commit { draft, _ in
      draft.device.retention = (draft.device.retention ?? RetentionClock(seen: now))
        .advanced(to: now, afterRunning: running, retention: retention)
      let before: Catalog = draft.catalog
      for (id, stored) in before.operators {
        let unused: [Template] = stored.templates.filter { before.disuse(of: $0, at: now) >= retention }
        guard !unused.isEmpty else { continue }
        var editor = OperatorEditor(draft: draft, id: id, terms: nil)
        editor.retire(unused)
        draft = editor.draft
      }
    }
  }
}
