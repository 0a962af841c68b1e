import Gatekeeper
import Posix
import ThumblatchModel

/// The time that this device has seen go by on a clock that it could trust. Templates age by it, and not by the
/// date alone, so that no setting of the clock makes one old.
struct RetentionClock: Codable, Sendable {
  /// When it was last advanced, in Unix seconds.
  var seen: Int64
  /// Seconds, since the first finger or since the upgrade that brought this count.
  var counted: Int64 = 0

  /// A long gap may be a device that was switched off, or a clock that is wrong. It counts for nothing.
  func advanced(to now: Int64, retention: Int64) -> RetentionClock {
    let longestGap: Int64 = min(31 * 86_400, retention / 4)
    return RetentionClock(
      seen: now, counted: counted + ((0...longestGap).contains(now - seen) ? now - seen : 0))
  }
}

extension WallClock {
  /// Whether the date may be acted on where that cannot be undone.
  public static var isKeptRight: Bool { isSet && isSynchronized }
}

extension Catalog {
  /// Seconds until `enforceRetention` has something to write. Nil while there is no finger.
  public func retentionDue(at now: Int64) -> Int64? {
    guard operators.values.contains(where: { !$0.templates.isEmpty }) else { return nil }
    guard let seen = device.retention?.seen, abs(now - seen) < 86_400 else { return 0 }
    return seen + 86_400 - now
  }

  /// Seconds without use. The count and the date must both show them.
  public func disuse(of template: Template, at now: Int64) -> Int64 {
    max(0, min((device.retention?.counted ?? 0) - (template.countedAtUse ?? 0), now - template.lastUsed))
  }
}

extension StaffStore {
  /// Advances the count, at most once a day, and destroys the templates that went unused for `retention`
  /// seconds. Only that replaces the vault key.
  public func enforceRetention(of retention: Int64) throws(ThumblatchError) {
    let now: Int64 = WallClock.unixSeconds
    guard WallClock.isKeptRight, try catalog().retentionDue(at: now) == 0 else { return }
    try vault.commit { draft, _ in
      draft.device.retention =
        draft.device.retention?.advanced(to: now, retention: retention) ?? RetentionClock(seen: now)
      let before: Catalog = draft.catalog
      for (id, stored) in before.operators {
        let unused: [Template] = stored.templates.filter { before.disuse(of: $0, at: now) >= retention }
        guard !unused.isEmpty else { continue }
        var editor = OperatorEditor(draft: draft, id: id, terms: nil)
        editor.retire(unused.map(\.finger))
        draft = editor.draft
      }
    }
  }
}
