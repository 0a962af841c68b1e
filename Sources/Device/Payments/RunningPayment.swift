import EventLoop
import Prompting
import ThumblatchAPI
import ThumblatchModel

/// The payments that an app is waiting for, by id.
@ServiceActor
final class RunningPayments {
  private var byID: ByPaymentID<RunningPayment> = ByPaymentID()

  subscript(id: String) -> RunningPayment? {
    get { byID[id] }
    set { byID[id] = newValue }
  }
}

/// A payment under way. Every call with its id shares its one prompt and its one outcome.
@ServiceActor
final class RunningPayment {
  typealias Outcome = Result<Approval, any Error>

  let payment: Payment
  let backend: String
  let user: UInt32
  let asksManager: Bool
  /// The event of its prompt, or nil if it ends without one.
  let prompt: Promise<Event?> = Promise()
  let ended: Promise<Void> = Promise()
  /// Everyone left, and it is winding down or, if it was signed, going on alone.
  private(set) var isAbandoned: Bool = false

  private var task: Task<Void, Never>?
  private var calls: [ObjectIdentifier: (emit: @ServiceActor (Event) -> Void, outcome: Promise<Outcome>)] =
    [:]
  private var lastEvent: Event?

  init(_ payment: Payment, backend: String, user: UInt32, asksManager: Bool) {
    (self.payment, self.backend, self.user, self.asksManager) = (payment, backend, user, asksManager)
  }

  /// `work` gets a copy of `call` whose events go to everyone who has joined.
  func start(_ call: Call, _ work: @escaping @ServiceActor (Call) async throws -> Approval) {
    var shared: Call = call
    shared.emit = { [self] event in
      lastEvent = event
      if event.kind == .prompt { prompt.resolve(event) }
      for call in calls.values { call.emit(event) }
    }
    task = ServiceActor.spawn(isUrgent: true) { [self, shared] in
      let outcome: Outcome
      do { outcome = .success(try await work(shared)) } catch { outcome = .failure(error) }
      prompt.resolve(nil)
      ended.resolve(())
      for call in calls.values { call.outcome.resolve(outcome) }
      task = nil
    }
  }

  /// Adds a call, and tells it where the prompt stands.
  func join(_ call: Call) -> Promise<Outcome> {
    let outcome = Promise<Outcome>()
    calls[ObjectIdentifier(outcome)] = (call.emit, outcome)
    if let event = prompt.resolved ?? nil { call.emit(event) }
    if let lastEvent, lastEvent.kind == .touch { call.emit(lastEvent) }
    return outcome
  }

  /// Ends one call. When the last one goes, so does the prompt.
  func leave(_ outcome: Promise<Outcome>, with error: ThumblatchError) {
    calls[ObjectIdentifier(outcome)] = nil
    outcome.resolve(.failure(error))
    guard calls.isEmpty else { return }
    isAbandoned = true
    task?.cancel()
  }

  /// The proof is in, so a call that joins from now on has nothing to touch.
  func promptEnded() { lastEvent = nil }
}
