import EventLoop
import ThumblatchModel

/// One arming of the reader. It decides when to ask for a touch, whether a touch counts, and when a cancel
/// is safe to pass on.
@ReaderActor
final class Scan<Value: Sendable> {
  /// How long an armed sensor must stay empty to show that a finger which was not seen to lift has gone.
  private static var emptySensorProof: Duration { .milliseconds(400) }
  /// The same for a chip that shows a finger only by its verdict, which takes it some tenths of a second.
  private static var silentChipProof: Duration { .seconds(1) }
  /// How long the reader stays armed for nobody, only to see a finger lift.
  private static var longestWaitForLift: Duration { .seconds(15) }

  private enum Phase {
    case arming
    /// A finger that shows before the wait is over was there already.
    case checkingSensor(ReaderProcess.Wait)
    case awaitingTouch
    case betweenStages
    /// The scan is no use: its caller has gone, or its finger came before it was asked for.
    case dropped
  }

  /// Whether a finger may have touched the sensor and was not seen to lift. It carries over to the next scan.
  private(set) var fingerMayRest: Bool
  /// Whether the driver has said that it wants a finger.
  private(set) var hasArmed: Bool = false

  private let device: Device
  private let call: Call<Value>
  private let isEnrollment: Bool
  private let beganInDoubt: Bool
  private var phase: Phase = .arming
  private var sensor: Device.Sensor
  private var liftDeadline: Timeout?
  private var switchOffDeadline: Timeout?
  private var hasCancelled: Bool = false
  private var hasFeltFinger: Bool = false
  /// The last touch is in, and the driver will end the operation by itself.
  private var isFinishing: Bool = false
  private var mustEnd: Bool = false
  /// The operation is ending with a finger down, so the driver's next "no finger" is not a lift.
  private var isCutShort: Bool = false

  init(on device: Device, for call: Call<Value>, isEnrollment: Bool, fingerMayRest: Bool) {
    self.device = device
    self.call = call
    self.isEnrollment = isEnrollment
    (self.fingerMayRest, beganInDoubt) = (fingerMayRest, fingerMayRest)
    sensor = device.sensor
    device.onSensorChange = { [weak self] in self?.sensorChanged() }
    call.onEnd = { [weak self] in self?.drop() }
    // Some match-on-chip drivers never say that they are armed.
    if device.matchesOnChip { checkSensor(for: fingerMayRest ? Self.silentChipProof : Self.emptySensorProof) }
  }

  var isDropped: Bool {
    if case .dropped = phase { true } else { call.isOver }
  }

  /// Ends the call if no touch is known to have begun. One that began unseen is left for the caller's next scan.
  func cancelIfUntouched() {
    guard case .awaitingTouch = phase, !hasFeltFinger, !isFinishing else { return }
    phase = .dropped
    call.end(.failure(.cancelled))
  }

  /// Whether the verdict that just came is about a touch that this scan asked for.
  func acceptVerdict() -> Bool {
    isFinishing = true
    return acceptTouch()
  }

  /// Reports a step of a chip's enrollment, if it counts, and sees to the next touch.
  func accept(_ step: ScanProgress) {
    if case .stage(let done, let total) = step, done >= total {
      // libfprint switches the sensor off after the last stage without waiting for the lift.
      (isFinishing, isCutShort) = (true, sensor.feelsFinger)
    }
    guard acceptTouch() else { return }
    call.report(step)
    guard !isFinishing else { return }
    phase = .betweenStages
    call.expectTouch()
    // A chip stays armed between stages, and after a bad scan its driver may never report the lift.
    let isRetry: Bool = if case .retry = step { true } else { false }
    if isRetry || !sensor.feelsFinger { askForTouch() }
  }

  /// Ends the operation without waiting for a finger to lift.
  func interrupt() {
    mustEnd = true
    drop()
  }

  /// The operation has ended.
  func close() {
    switchOffDeadline = nil
    (phase, device.onSensorChange, liftDeadline, call.onEnd) = (.dropped, nil, nil, nil)
  }

  private func acceptTouch() -> Bool {
    if !device.quirks.seesLift { fingerMayRest = true }
    switch phase {
    case .arming, .checkingSensor: dropEarlyFinger()
    case .awaitingTouch, .betweenStages, .dropped: break
    }
    return !isDropped
  }

  private func sensorChanged() {
    let before: Device.Sensor = sensor
    sensor = device.sensor
    if sensor.feelsFinger { hasFeltFinger = true }
    if !before.feelsFinger, sensor.feelsFinger {
      guard !(hasCancelled && device.quirks.limitsWaitForTouch) else { return }
      fingerMayRest = true
      if hasCancelled { isCutShort = true }
    } else if before.feelsFinger, !sensor.feelsFinger, device.quirks.seesLift {
      // When an operation ends, libfprint clears both flags at once, wherever the finger is.
      fingerMayRest = isCutShort || (before.wantsFinger && !sensor.wantsFinger)
    }
    if sensor.isSwitchingOff, !before.isSwitchingOff, !isDropped { limitSwitchingOff() }
    let justArmed: Bool = sensor.wantsFinger && !hasArmed
    if justArmed { hasArmed = true }

    switch phase {
    case .arming, .checkingSensor:
      if sensor.feelsFinger { dropEarlyFinger() } else if justArmed { armed() }
    case .betweenStages:
      if !sensor.feelsFinger, sensor.wantsFinger { askForTouch() }
    case .awaitingTouch:
      // A chip that was slow to arm has not looked at its sensor yet.
      if justArmed, beganInDoubt {
        fingerMayRest = true
        armed()
      }
    case .dropped: cancelIfSafe()
    }
  }

  /// After a fault, some drivers never finish switching the reader off, and so never report the fault. A touch that was
  /// taken gets longer, since its minutiae are still being found.
  private func limitSwitchingOff() {
    switchOffDeadline = Timeout(after: .seconds(hasFeltFinger ? 30 : 5)) { [process = device.process] in
      process.kill(because: ReaderProcess.silence)
    }
  }

  private func armed() {
    if fingerMayRest { return checkSensor(for: Self.emptySensorProof) }
    // A virtual reader keeps a scan that was sent while it was idle, and plays it as soon as it arms.
    if device.isVirtual { checkSensor(for: .zero) } else { askForTouch() }
  }

  private func checkSensor(for duration: Duration) {
    phase = .checkingSensor(device.process.wait(duration) { [unowned self] in askForTouch() })
  }

  private func askForTouch() {
    (phase, fingerMayRest) = (.awaitingTouch, false)
    call.askForTouch()
  }

  private func dropEarlyFinger() {
    call.fingerIsInTheWay()
    drop()
  }

  private func drop() {
    // A touch may have begun that the driver has not reported yet.
    if case .awaitingTouch = phase, !isFinishing, !device.seesLanding { fingerMayRest = true }
    phase = .dropped
    liftDeadline = liftDeadline ?? Timeout(after: Self.longestWaitForLift) { [unowned self] in interrupt() }
    cancelIfSafe()
  }

  private func cancelIfSafe() {
    // An image reader ignores a cancel while it is activating, and would then stay armed.
    guard hasArmed || device.matchesOnChip else { return }
    // Only an armed reader sees the finger lift. A chip that is enrolling must not go on to store it, though.
    let awaitsLift: Bool = sensor.feelsFinger && !isEnrollment
    guard mustEnd || !(isFinishing || awaitsLift) else { return }
    if sensor.feelsFinger { isCutShort = true }
    hasCancelled = true
    device.process.cancel(despiteFinger: mustEnd || isEnrollment)
  }
}
