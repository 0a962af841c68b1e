import EventLoop
import Posix
import Prompting
import Vault

/// Apps' secrets and keys, with their backups and attestation.
@ServiceActor
package struct Items {
  package let routes: [APIRoute]
  package let schedule: Schedule

  package init(vault: ItemStore, runner: GateRunner, events: EventHub, settings: LiveSettings)
    throws(SystemError)
  {
    schedule = try Schedule(vault: vault, events: events, notice: settings.vault.notice)
    let items = ItemAccess(vault: vault, runner: runner)
    let keyUses = KeyUses(vault: vault, items: items)
    routes = [
      Secrets(vault: vault, runner: runner, items: items).routes,
      Keys(vault: vault, runner: runner, items: items, schedule: schedule).routes,
      keyUses.routes,
      Backups(vault: vault, runner: runner, items: items, keyUses: keyUses, settings: settings).routes,
      Attestation(vault: vault, runner: runner, items: items, settings: settings).routes,
    ].flatMap { $0 }
  }
}
