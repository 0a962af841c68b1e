import EventLoop

/// Keeps the device in touch with its backends.
@ServiceActor
final class PushService {
  private unowned let agent: Agent

  init(agent: Agent) { self.agent = agent }

  /// Called at start, and whenever the session or the vault may have changed.
  func update() {}

  /// Called once a new login is stored and its keys are registered.
  func signedIn(_ account: BackendAccount) async {}

  func stop() {}
}
