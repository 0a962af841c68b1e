import EventLoop

/// Lets whatever is taken for a call be given back when its handler has returned, however that went.
@ServiceActor
public final class CallEnd {
  /// Nil once the call has ended.
  private var steps: [@ServiceActor () -> Void]? = []

  /// If the call has ended already, `step` runs at once.
  public func add(_ step: @escaping @ServiceActor () -> Void) {
    guard steps != nil else { return step() }
    steps?.append(step)
  }

  func finish() {
    let due: [@ServiceActor () -> Void] = steps ?? []
    steps = nil
    for step in due { step() }
  }
}
