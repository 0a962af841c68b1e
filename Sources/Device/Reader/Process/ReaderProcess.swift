import EventLoop
import Posix
import ThumblatchModel

/// One run of thumblatch-reader, the process that has libfprint, with the readers that it has found. A process that
/// crashes, hangs or breaks the protocol is ended, and each operation then fails like one of a faulty reader.
@ReaderActor
final class ReaderProcess {
  /// Calls back once the driver has said all that it had to by then, unless this object goes first.
  final class Wait {
    fileprivate let body: @ReaderActor () -> Void

    fileprivate init(_ body: @escaping @ReaderActor () -> Void) { self.body = body }
  }

  typealias Outcome = (prints: [Print], error: DeviceError?)

  static let silence: String = "its driver has stopped answering"
  /// During an operation, the process is asked this often whether it is still there.
  private static let pulseInterval: Duration = .seconds(5)
  /// A process that is stuck in the kernel outlives even SIGKILL.
  private static let longestDeath: Duration = .seconds(2)

  private(set) var host: DriverHost?
  private(set) var devices: [Device] = []
  /// Why libfprint passed over a reader that is plugged in.
  private(set) var refusal: String?
  /// Why the process has ended.
  private(set) var ending: String?
  /// Called when a reader has come or gone.
  var onChange: () -> Void = {}
  var onEnd: () -> Void = {}

  private var channel: Channel?
  private var conversation: Conversation = Conversation()
  private var operation: (onStep: (Report.Step) -> Void, waiter: CheckedContinuation<Outcome, Never>)?
  private var waits: [Int: () -> Void] = [:]
  private var lastToken: Int = 0
  private var pulse: Timeout?
  private var pulseAnswer: Wait?
  private var deathLimit: Timeout?
  private var awaitingEnd: [CheckedContinuation<Void, Never>] = []

  /// Returns when the process has looked for readers.
  func start(allowVirtual: Bool, log: DriverLog) async throws(DeviceError) {
    do {
      channel = try Channel(allowVirtual: allowVirtual, log: log) { [weak self] in self?.receive($0) }
    } catch {
      ending = "\(error)"
      throw .fault("\(error)")
    }
    let outcome: Outcome = await withCheckedContinuation { operation = ({ _ in }, $0) }
    guard let error = outcome.error else { return }
    await stop()
    throw error
  }

  /// It takes one operation at a time; keeping to that is the caller's job.
  func perform(_ operation: Request.Operation, on device: Int, onStep: @escaping (Report.Step) -> Void) async
    -> Outcome
  {
    if let ending { return ([], .fault(ending)) }
    defer { (pulse, pulseAnswer) = (nil, nil) }
    return await withCheckedContinuation { waiter in
      self.operation = (onStep, waiter)
      send(.start(operation, device: device))
      checkPulse(unanswered: 0)
    }
  }

  func cancel(despiteFinger: Bool) { send(.cancel(despiteFinger: despiteFinger)) }

  /// The time is kept by the process, so that a delay in it cannot make a sensor look empty.
  func wait(_ delay: Duration, then body: @escaping @ReaderActor () -> Void) -> Wait {
    let wait = Wait(body)
    lastToken = (lastToken + 1) % Int(Int32.max)
    waits[lastToken] = { [weak wait] in wait?.body() }
    send(.wait(delay, token: lastToken))
    return wait
  }

  /// Returns when the process has gone, and has let go of the reader.
  func stop() async {
    (onChange, onEnd) = ({}, {})
    guard ending == nil else { return }
    kill(because: "its driver was stopped")
    await withCheckedContinuation { awaitingEnd.append($0) }
  }

  /// With no cause, the process has ended by itself.
  func kill(because cause: String?) {
    guard let channel else { return }
    self.channel = nil
    deathLimit = Timeout(after: Self.longestDeath) { [self] in ended(because: cause ?? "its driver crashed") }
    ReaderActor.spawn { [self] in
      let how: String = await channel.close()
      ended(because: cause ?? "its driver crashed with \(how)")
    }
  }

  private func ended(because cause: String) {
    guard ending == nil else { return }
    (ending, devices, waits, deathLimit) = (cause, [], [:], nil)
    finish(([], .fault(cause)))
    for waiter in awaitingEnd { waiter.resume() }
    awaitingEnd = []
    onEnd()
  }

  /// Nothing else would show that a reader which is armed for hours has hung.
  private func checkPulse(unanswered: Int) {
    pulse = Timeout(after: Self.pulseInterval) { [unowned self] in
      guard unanswered < 2 else { return kill(because: Self.silence) }
      if unanswered == 0 { pulseAnswer = wait(.zero) { [unowned self] in checkPulse(unanswered: 0) } }
      checkPulse(unanswered: unanswered + 1)
    }
  }

  private func send(_ request: Request) {
    conversation.expectAnswer(to: request)
    channel?.send(request.encoded)
  }

  private func finish(_ outcome: Outcome) {
    operation?.waiter.resume(returning: outcome)
    operation = nil
  }

  private func receive(_ bytes: Bytes) {
    guard !bytes.isEmpty else { return kill(because: nil) }
    do {
      for report in try conversation.receive(bytes) { act(on: report) }
    } catch {
      kill(because: "its driver sent \(error.what)")
    }
  }

  private func act(on report: Report) {
    switch report {
    case .hello(let host): self.host = host
    case .device(let facts):
      if let known = device(facts.number) { return known.describe(as: facts) }
      devices.append(Device(facts, in: self))
      onChange()
    case .refused(let cause):
      refusal = cause
      onChange()
    case .removed(let number):
      device(number)?.noteRemoval()
      devices.removeAll { $0.isRemoved }
      onChange()
    case .state(let number, let sensor, let isHot): device(number)?.note(sensor, isHot: isHot)
    case .step(let step): operation?.onStep(step)
    case .done(let prints, let error): finish((prints, error))
    case .waited(let token): waits.removeValue(forKey: token)?()
    }
  }

  private func device(_ number: Int) -> Device? { devices.first { $0.facts.number == number } }
}
