import EventLoop

/// Tells the background work that the session, the vault's contents or the date may have changed. It carries no
/// details: each observer looks at the present state, so a notification too many does no harm.
///
/// The vault posts one with every commit that changes its catalog, so code that changes the vault has nothing to remember.
@ServiceActor
final class ChangeNotifier {
  private var observers: [@ServiceActor () -> Void] = []

  /// Observers are called in the order in which they were added.
  func observe(_ observer: @escaping @ServiceActor () -> Void) { observers.append(observer) }

  func notify() {
    for observer in observers { observer() }
  }

  /// Notifies from any thread. The service loop runs its work in order, so the observers have run by the time
  /// that a task which awaits a commit goes on.
  nonisolated func post() { ServiceActor.post { self.notify() } }
}
