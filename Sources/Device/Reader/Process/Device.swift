import CReaderWire
import EventLoop
import Glibc
import ThumblatchModel

/// A reader that the reader's process has found. It takes one operation at a time; keeping to that is the caller's job.
@ReaderActor
final class Device {
  /// What the driver says about its sensor. Some match-on-chip drivers say nothing.
  struct Sensor: Equatable {
    var wantsFinger: Bool = false
    var feelsFinger: Bool = false
    /// An image reader is being switched off, after a touch, a cancel or a fault.
    var isSwitchingOff: Bool = false
  }

  let process: ReaderProcess
  private(set) var facts: DeviceFacts
  private(set) var sensor: Sensor = Sensor()
  private(set) var isHot: Bool = false
  private(set) var isRemoved: Bool = false
  var onSensorChange: (() -> Void)?
  var onHeatChange: (() -> Void)?

  init(_ facts: DeviceFacts, in process: ReaderProcess) { (self.facts, self.process) = (facts, process) }

  var name: String { facts.name }
  var driver: String { facts.driver }
  var id: String { facts.id }
  var label: String { "\(driver)/\(id)" }
  var quirks: DriverQuirks { DriverQuirks(driver: driver) }
  var isVirtual: Bool { driver.hasPrefix("virtual_") }
  var enrollStages: Int { facts.enrollStages }
  var canIdentify: Bool { facts.has(CAN_IDENTIFY) }
  var canDelete: Bool { facts.has(CAN_DELETE) }
  var hasStorage: Bool { facts.has(CAN_STORE) }
  var canList: Bool { facts.has(CAN_LIST) }
  var canClear: Bool { facts.has(CAN_CLEAR) }
  var isAlwaysOn: Bool { facts.has(IS_ALWAYS_ON) }
  var matchesOnChip: Bool { !facts.has(IS_IMAGE_READER) }
  /// Whether it reports a finger as that lands. Most chips do so only once they have its image, or never.
  var seesLanding: Bool { !matchesOnChip || isVirtual }

  var simulatorSocket: String? {
    driver == "virtual_image" ? getenv("FP_VIRTUAL_IMAGE").map { String(cString: $0) } : nil
  }

  func describe(as facts: DeviceFacts) { self.facts = facts }

  func noteRemoval() { isRemoved = true }

  func note(_ sensor: Sensor, isHot: Bool) {
    let (hasSensorChanged, hasHeatChanged): (Bool, Bool) = (sensor != self.sensor, isHot != self.isHot)
    (self.sensor, self.isHot) = (sensor, isHot)
    if hasSensorChanged { onSensorChange?() }
    if hasHeatChanged { onHeatChange?() }
  }

  /// The print, if it is whole and this chip's. Stored minutiae never go to the reader's process.
  func load(_ serialized: Secret) -> Print? {
    guard matchesOnChip, let print = Print(serialized), facts.suits(print) else { return nil }
    return print
  }

  func open() async throws(DeviceError) { try await perform(.open) }

  func close() async throws(DeviceError) { try await perform(.close) }

  func clear() async throws(DeviceError) { try await perform(.clear) }

  func delete(_ print: Print) async throws(DeviceError) {
    var record: Print? = print
    if quirks.deletesOnlyListedPrints { record = try await list().first(where: print.isSame) }
    guard let record else { throw .notFound }
    try await perform(.delete(record))
  }

  func list() async throws(DeviceError) -> [Print] {
    // A listing has no use for free room. realtek's word for an empty chip is that it is full.
    do throws(DeviceError) { return try await perform(.list) } catch .full { return [] }
  }

  /// Verifies against one print, or identifies among several or none. On most readers it ends when the finger lifts.
  func match(_ prints: [Print], onVerdict: @escaping (Report.Step) -> Void) async throws(DeviceError) {
    try await perform(.match(prints), onStep: onVerdict)
  }

  func enroll(_ finger: Finger?, onStep: @escaping (ScanProgress) -> Void) async throws(DeviceError) -> Print?
  {
    let outcome: ReaderProcess.Outcome = await process.perform(.enroll(finger), on: facts.number) { step in
      switch step {
      case .retry(let reason): onStep(.retry(reason))
      case .stage(let done, let total): onStep(.stage(done: done, total: total))
      case .matched, .captured: break
      }
    }
    guard let error = outcome.error else { return outcome.prints.first }
    // The chip may have stored the finger before the failure. Mostly it has not, and this fails too.
    if let leftover = outcome.prints.first { try? await delete(leftover) }
    throw error
  }

  @discardableResult
  private func perform(_ operation: Request.Operation, onStep: @escaping (Report.Step) -> Void = { _ in })
    async throws(DeviceError) -> [Print]
  {
    let outcome: ReaderProcess.Outcome = await process.perform(operation, on: facts.number, onStep: onStep)
    if let error = outcome.error { throw error }
    return outcome.prints
  }
}
