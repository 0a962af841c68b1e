import EventLoop
import ThumblatchModel

/// Tells `supabase` backends when finger unlock is switched on or off.
@ServiceActor
final class FingerReports {
  private unowned let agent: Agent

  init(agent: Agent) { self.agent = agent }

  /// Called with the access token of a login that a change in the vault has just ended.
  func loginEnded(_ account: BackendAccount, access: Secret) {}
}
