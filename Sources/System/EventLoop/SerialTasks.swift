/// Runs tasks on the service loop one after another, in the order in which they were added.
@ServiceActor
public final class SerialTasks {
  private let isUrgent: Bool
  private var last: Promise<Void>?

  public init(isUrgent: Bool = false) { self.isUrgent = isUrgent }

  @discardableResult
  public func add<Value: Sendable>(_ body: @escaping @ServiceActor () async -> Value) -> Task<Value, Never> {
    let (earlier, own): (Promise<Void>?, Promise<Void>) = (last, Promise())
    last = own
    return ServiceActor.spawn(isUrgent: isUrgent) {
      await earlier?.value()
      defer { own.resolve(()) }
      return await body()
    }
  }

  /// Waits for the tasks that were added so far.
  public func finish() async { await last?.value() }
}
