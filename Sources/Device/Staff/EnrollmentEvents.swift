import EventLoop
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Tells watchers whose fingers have changed, whatever changed them.
@ServiceActor
package final class EnrollmentEvents {
  private let vault: VaultArea
  private let events: EventHub
  private var last: Vault.Snapshot

  package init(vault: VaultArea, events: EventHub) {
    (self.vault, self.events, last) = (vault, events, vault.snapshot)
  }

  package func update() {
    let (before, now): (Vault.Snapshot, Vault.Snapshot) = (last, vault.snapshot)
    last = now
    guard before.opening == now.opening, before.revision != now.revision,
      let old = try? before.catalog.get().operators, let new = try? now.catalog.get().operators
    else { return }
    func templates(_ stored: StoredOperator?) -> [String] { stored?.templates.map(\.id) ?? [] }
    // Every change of fingers raises the epoch, which is quicker to compare.
    let changed: [OperatorID: StoredOperator] = new.merging(old) { new, _ in new }.filter { id, _ in
      old[id]?.setEpoch != new[id]?.setEpoch && templates(old[id]) != templates(new[id])
    }
    for name in changed.values.map(\.name).sorted() {
      events.tellWatchers(Event(.enrollmentChanged) { $0.operator = name.description })
    }
  }
}
