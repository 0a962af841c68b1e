import EventLoop
import Posix
import ThumblatchModel

/// Keeps one reader open through unplugging, faults and heat, and gives out turns at it.
@ReaderActor
final class Keeper {
  private enum Link {
    case absent(String)
    case failed(ReaderIdentity, String, isShut: Bool)
    case open(Device, [SignalHandler])
  }

  nonisolated static let stopped: String = "The fingerprint reader is not in use."
  private static let unplugged: String = "The fingerprint reader was unplugged."
  private static let tooHot: String = "The fingerprint reader was armed for too long and is cooling down."
  /// For a driver that reports heat by itself, after which no change of temperature is announced.
  private static let shortestCooling: Duration = .seconds(2)
  /// libfprint's model of heat takes this long from its cut-off to where it scans again.
  private static let usualCooling: Duration = .seconds(206)

  /// How long a turn may go on while no touch is awaited.
  private static let patience: Duration = .seconds(30)
  private static let silent: String = "The fingerprint reader's driver has stopped answering."

  private let choice: ReaderChoice
  private let onChange: @Sendable (ReaderStatus) -> Void
  /// Why the reader is to stay closed, or nil while it runs.
  private var halt: String? = Keeper.stopped
  private var bus: Bus?
  private var link: Link = .absent(Keeper.stopped)
  private var lastTurn: Task<Void, Never>?
  private var backoff: FaultRun = FaultRun()
  /// The looks for a reader that found none, and the unplugs, which only the log counts.
  private var searches: FaultRun = FaultRun()
  private var unplugs: FaultRun = FaultRun()
  private var reopening: Timeout?
  private var cooling: Timeout?
  private var heat: (since: Instant, isModelled: Bool)?
  private var reported: ReaderStatus?

  private var turnLimit: Timeout?
  private var isStuck: Bool = false
  /// The callers who wait for a turn, or for the end of theirs.
  private var waiting: [ObjectIdentifier: (ReaderError) -> Void] = [:]

  var isScanning: Bool = false {
    didSet {
      if turnLimit != nil { limitTurn() }
      report()
    }
  }
  var fprintdIsRunning: Bool = false {
    didSet {
      guard case .failed(_, _, isShut: true) = link else { return }
      if fprintdIsRunning { report() } else { connectInTurn() }
    }
  }
  /// Ends the scan that has the turn, without waiting for a finger to lift.
  var interrupt: (() -> Void)?

  nonisolated init(choice: ReaderChoice, onChange: @escaping @Sendable (ReaderStatus) -> Void) {
    self.choice = choice
    self.onChange = onChange
  }

  /// Runs `body` after everything that was asked for earlier. All use of the device goes through here.
  @discardableResult
  func takeTurn(_ body: @escaping @ReaderActor () async -> Void) -> Task<Void, Never> {
    let previous: Task<Void, Never>? = lastTurn
    let turn: Task<Void, Never> = ReaderActor.spawn { [self] in
      await previous?.value
      limitTurn()
      await body()
      turnLimit = nil
      guard isStuck else { return }
      isStuck = false
      report()
    }
    lastTurn = turn
    return turn
  }

  /// A turn for `caller`, who gets `giveUp` if the driver stops answering before its end.
  func takeTurn(
    for caller: AnyObject, giveUp: @escaping (ReaderError) -> Void,
    _ body: @escaping @ReaderActor () async -> Void
  ) {
    guard !isStuck else { return giveUp(.unavailable(Self.silent)) }
    let id = ObjectIdentifier(caller)
    waiting[id] = giveUp
    takeTurn { [self] in
      if waiting[id] != nil { await body() }
      waiting[id] = nil
    }
  }

  /// Gives the next operation its time. libfprint cannot be made to end one, so after that it is only reported.
  func limitTurn() {
    turnLimit = Timeout(after: Self.patience) { [self] in
      guard !isScanning else { return }
      Log.warning(Self.silent)
      isStuck = true
      report()
      let callers: [(ReaderError) -> Void] = Array(waiting.values)
      waiting = [:]
      for giveUp in callers { giveUp(.unavailable(Self.silent)) }
    }
  }

  func start() async {
    halt = nil
    await takeTurn { [self] in await connect() }.value
  }

  func stop(because cause: String) async {
    halt = cause
    interrupt?()
    await takeTurn { [self] in
      await replaceLink(with: .absent(cause))
      (reopening, backoff, searches) = (nil, FaultRun(), FaultRun())
      // A new context would forget how warm the reader is, so sleep keeps this one.
      if cause == Self.stopped { bus = nil }
    }.value
  }

  var feelsFinger: Bool {
    if case .open(let device, _) = link { device.sensor.feelsFinger } else { false }
  }

  func openDevice() throws(ReaderError) -> Device {
    if let halt { throw .unavailable(halt) }
    switch link {
    case .absent(let cause): throw .unavailable(cause)
    case .failed(_, let cause, let isShut): throw .unavailable(isShut ? blamingFprintd(cause) : cause)
    case .open(let device, _): return device
    }
  }

  func deviceForScanning() throws(ReaderError) -> Device {
    let device: Device = try openDevice()
    guard !isCooling(device) else { throw .unavailable(Self.tooHot) }
    return device
  }

  /// A scan went through, which ends a run of faults.
  func recordSuccess() { backoff = FaultRun() }

  /// Deals with a failed operation inside its turn. `answer` gets the caller's error once the new state is
  /// reported, and before the slow work of closing and reopening.
  func recover(_ device: Device, from error: DeviceError, answer: (ReaderError) -> Void) async {
    switch error {
    case .full: answer(.full)
    case .duplicate: answer(.duplicate)
    case .notFound: answer(.lost)
    case .tooHot:
      cooling = Timeout(after: Self.shortestCooling) { [self] in
        cooling = nil
        report()
      }
      report()
      answer(.unavailable(Self.tooHot))
    case .removed:
      await dropUnplugged { answer(.unavailable(Self.unplugged)) }
      await connect()
    case .fault, .cancelled, .retry:
      let cause: String = recordFault(error, as: "failed")
      await replaceLink(with: .failed(ReaderIdentity(device), cause, isShut: false)) {
        answer(.unavailable(cause))
      }
      await reopen(lookingAfresh: false)
    }
  }

  private func connectInTurn() {
    takeTurn { [self] in await connect() }
  }

  /// Drops a reader that has gone, and opens the chosen one unless one is open.
  private func connect() async {
    guard halt == nil else { return }
    if case .open(let device, _) = link {
      guard device.isRemoved else { return report() }
      await dropUnplugged()
    }
    reopening = nil
    if bus == nil { bus = await Bus { [weak self] in self?.connectInTurn() } }
    let devices: [Device] = bus?.devices ?? []
    guard let device = choice.pick(from: devices) else {
      searches.recordFault(at: .now)
      reopening = Timeout(after: searches.pause, lookAfresh)
      return await replaceLink(with: .absent(choice.objection(to: devices) ?? absence))
    }
    do {
      try await device.open()
      searches = FaultRun()
      let handlers: [SignalHandler] = [
        device.on(.removed, connectInTurn), device.on(.temperatureChanged, report),
      ]
      await replaceLink(with: .open(device, handlers))
      // Its signal may have come while it was opening.
      if device.isRemoved { connectInTurn() }
    } catch {
      let cause: String = recordFault(error, as: "cannot be opened")
      await replaceLink(with: .failed(ReaderIdentity(device), cause, isShut: true))
      await reopen(lookingAfresh: true)
    }
  }

  /// A context hears of USB readers only, and can keep a handle that hides a reader which has come back.
  private func lookAfresh() {
    takeTurn { [self] in
      if case .open = link { return }
      bus = nil
      await connect()
    }
  }

  private func dropUnplugged(then reported: () -> Void = {}) async {
    unplugs.recordFault(at: .now)
    if unplugs.isWorthLogging { Log.warning("\(Self.unplugged) Times in a row: \(unplugs.faults).") }
    await replaceLink(with: .absent(Self.unplugged), then: reported)
  }

  private var absence: String {
    switch link {
    case .absent(Self.unplugged), .failed, .open: Self.unplugged
    case .absent: ReaderState.noneFound
    }
  }

  private func reopen(lookingAfresh: Bool) async {
    if backoff.delay == .zero { return await connect() }
    reopening = Timeout(after: backoff.delay) { [self] in
      if lookingAfresh { lookAfresh() } else { connectInTurn() }
    }
  }

  private func blamingFprintd(_ cause: String) -> String {
    fprintdIsRunning ? "\(cause) fprintd is running and probably holds it. Stop fprintd." : cause
  }

  /// Returns the fault in words.
  private func recordFault(_ error: DeviceError, as what: String) -> String {
    let reason: String = if case .fault(let message) = error { message } else { "\(error)" }
    let cause: String =
      "The fingerprint reader \(what): \(reason)\(reason.last?.isPunctuation == true ? "" : ".")"
    backoff.recordFault(at: .now)
    if backoff.isWorthLogging { Log.warning("\(cause) Faults in a row: \(backoff.faults).") }
    return cause
  }

  /// Reports the new state, calls `reported`, and closes the device that was open.
  private func replaceLink(with new: Link, then reported: () -> Void = {}) async {
    let old: Link = link
    (link, cooling) = (new, nil)
    isScanning = false
    reported()
    // libfprint counts a device as closed even when closing fails, as it does after an unplug.
    if case .open(let device, _) = old { try? await device.close() }
  }

  private func isCooling(_ device: Device) -> Bool { device.isHot || cooling != nil }

  private func report() {
    var status: ReaderStatus
    switch link {
    case .absent(let cause): status = ReaderStatus(state: .absent, detail: cause)
    case .failed(let identity, let cause, let isShut):
      status = ReaderStatus(
        state: .failed, identity: identity, detail: isShut ? blamingFprintd(cause) : cause)
    case .open(let device, _):
      if !isCooling(device) {
        heat = nil
      } else if heat == nil || (device.isHot && heat?.isModelled == false) {
        heat = (.now, device.isHot)
      }
      status = ReaderStatus(
        state: heat != nil ? .cooling : isScanning ? .scanning : .ready, identity: ReaderIdentity(device),
        detail: heat.map { _ in Self.tooHot })
      status.coolsUntil = heat.map { $0.since + ($0.isModelled ? Self.usualCooling : Self.shortestCooling) }
      status.others = choice.allowed(bus?.devices ?? []).filter { !$0.isSame(as: device) }.map { $0.label }
    }
    if isStuck {
      status = ReaderStatus(state: .failed, identity: status.identity, detail: Self.silent)
      status.isStuck = true
    }
    guard status != reported else { return }
    reported = status
    onChange(status)
  }
}
