import EventLoop
import Posix
import ThumblatchModel

/// Keeps one reader open through unplugging, faults and heat, and gives out turns at it.
@ReaderActor
final class Keeper {
  private enum Link {
    case absent(String)
    case failed(ReaderIdentity, String)
    case open(Device, [SignalHandler])
  }

  private nonisolated static let stopped: String = "The fingerprint reader is not in use."
  private static let unplugged: String = "The fingerprint reader was unplugged."
  private static let tooHot: String = "The fingerprint reader was armed for too long and is cooling down."
  /// For a driver that reports heat by itself, after which no change of temperature is announced.
  private static let shortestCooling: Duration = .seconds(2)

  private let allowVirtual: Bool
  private let onChange: @Sendable (ReaderStatus) -> Void
  private var isRunning: Bool = false
  private var bus: Bus?
  private var link: Link = .absent(Keeper.stopped)
  private var lastTurn: Task<Void, Never>?
  private var backoff: Backoff = Backoff()
  private var reopening: Timeout?
  private var cooling: Timeout?
  private var reported: ReaderStatus?

  var isScanning: Bool = false { didSet { report() } }
  /// Ends the scan that has the turn, without waiting for a finger to lift.
  var interrupt: (() -> Void)?

  nonisolated init(allowVirtual: Bool, onChange: @escaping @Sendable (ReaderStatus) -> Void) {
    self.allowVirtual = allowVirtual
    self.onChange = onChange
  }

  /// Runs `body` after everything that was asked for earlier. All use of the device goes through here.
  @discardableResult
  func takeTurn(_ body: @escaping @ReaderActor () async -> Void) -> Task<Void, Never> {
    let previous: Task<Void, Never>? = lastTurn
    let turn: Task<Void, Never> = ReaderActor.spawn {
      await previous?.value
      await body()
    }
    lastTurn = turn
    return turn
  }

  func start() async {
    isRunning = true
    await takeTurn { [self] in
      if bus == nil { bus = await Bus(onChange: connectInTurn) }
      await connect()
    }.value
  }

  func stop() async {
    isRunning = false
    interrupt?()
    await takeTurn { [self] in
      await replaceLink(with: .absent(Self.stopped))
      (reopening, bus, backoff) = (nil, nil, Backoff())
    }.value
  }

  var feelsFinger: Bool {
    if case .open(let device, _) = link { device.sensor.feelsFinger } else { false }
  }

  func openDevice() throws(ReaderError) -> Device {
    guard isRunning else { throw .unavailable(Self.stopped) }
    switch link {
    case .absent(let cause), .failed(_, let cause): throw .unavailable(cause)
    case .open(let device, _): return device
    }
  }

  func deviceForScanning() throws(ReaderError) -> Device {
    let device: Device = try openDevice()
    guard !isCooling(device) else { throw .unavailable(Self.tooHot) }
    return device
  }

  /// A scan went through, which ends a run of faults.
  func recordSuccess() { backoff = Backoff() }

  /// Deals with a failed operation inside its turn. `answer` gets the caller's error once the new state is
  /// reported, and before the slow work of closing and reopening.
  func recover(_ device: Device, from error: DeviceError, answer: (ReaderError) -> Void) async {
    switch error {
    case .full: answer(.full)
    case .duplicate: answer(.duplicate)
    case .notFound:
      answer(.unavailable("The fingerprint reader no longer holds that finger. Enroll it again."))
    case .tooHot:
      cooling = Timeout(after: Self.shortestCooling) { [self] in
        cooling = nil
        report()
      }
      report()
      answer(.unavailable(Self.tooHot))
    case .removed:
      await replaceLink(with: .absent(Self.unplugged)) { answer(.unavailable(Self.unplugged)) }
      await connect()
    case .fault, .cancelled, .retry:
      let cause: String = recordFault(error, as: "failed")
      await replaceLink(with: .failed(ReaderIdentity(device), cause)) { answer(.unavailable(cause)) }
      await reopen()
    }
  }

  private func connectInTurn() {
    takeTurn { [self] in await connect() }
  }

  /// Drops a reader that has gone, and opens the best one unless one is open.
  private func connect() async {
    guard isRunning, let bus else { return }
    if case .open(let device, _) = link {
      guard device.isRemoved else { return }
      await replaceLink(with: .absent(Self.unplugged))
    }
    reopening = nil
    let devices: [Device] = bus.devices
    let virtual: Device? = devices.first(where: \.isVirtual)
    let real: Device? = devices.first { !$0.isVirtual }
    guard let device = (allowVirtual ? virtual : nil) ?? real else {
      return await replaceLink(with: .absent(absence(ignoringVirtual: virtual != nil)))
    }
    do {
      try await device.open()
      let handlers: [SignalHandler] = [
        device.on(.removed, connectInTurn), device.on(.temperatureChanged, report),
      ]
      await replaceLink(with: .open(device, handlers))
      // Its signal may have come while it was opening.
      if device.isRemoved { connectInTurn() }
    } catch {
      await replaceLink(with: .failed(ReaderIdentity(device), recordFault(error, as: "cannot be opened")))
      await reopen()
    }
  }

  private func absence(ignoringVirtual: Bool) -> String {
    if ignoringVirtual { return "Only a virtual fingerprint reader was found, and those are not allowed." }
    return switch link {
    case .absent(Self.unplugged), .failed, .open: Self.unplugged
    case .absent: "No fingerprint reader was found."
    }
  }

  private func reopen() async {
    if backoff.delay == .zero { return await connect() }
    reopening = Timeout(after: backoff.delay, connectInTurn)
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
    let status: ReaderStatus =
      switch link {
      case .absent(let cause): ReaderStatus(state: .absent, detail: cause)
      case .failed(let identity, let cause): ReaderStatus(state: .failed, identity: identity, detail: cause)
      case .open(let device, _) where isCooling(device):
        ReaderStatus(state: .cooling, identity: ReaderIdentity(device), detail: Self.tooHot)
      case .open(let device, _):
        ReaderStatus(state: isScanning ? .scanning : .ready, identity: ReaderIdentity(device))
      }
    guard status != reported else { return }
    reported = status
    onChange(status)
  }
}
