import Accounts
import EventLoop
import Payments
import Prompting
import Vault

/// What backends start: pushes, confirmations, orders, and a fleet's roster and reports.
@ServiceActor
package struct Remote {
  package let routes: [APIRoute]
  package let push: PushService
  package let joining: Joining

  package init(
    _ access: BackendAccess<RemoteStore>, signer: ChallengeSigner, settlement: Settlement, scanner: Scanner,
    settings: LiveSettings
  ) {
    push = PushService(access, settlement: settlement, scanner: scanner)
    joining = Joining(
      vault: access.vault, runner: access.runner, accounts: access.accounts, push: push, settings: settings)
    let confirmations = Confirmations(
      vault: signer, runner: access.runner, accounts: access.accounts, tokens: access.tokens, push: push)
    routes = joining.routes + confirmations.routes
  }
}
