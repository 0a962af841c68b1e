import CReaderWire
import Matcher
import ThumblatchModel

/// Checks all that the reader's process sends, since a device may have taken over its driver. A report passes only if it
/// is well formed, within bounds, and possible after what was asked.
struct Conversation {
  /// After one of these, nothing more of that process can be believed.
  struct Violation: Error {
    let what: String

    init(_ what: String) { self.what = what }
  }

  private enum Awaited {
    case greeting
    /// The end of the first search for readers, or of an operation that has nothing else to tell.
    case end
    case verdict(DeviceFacts, among: Int)
    case records(DeviceFacts)
    case enrollment(DeviceFacts)
    case nothing
  }

  private static let mostDevices: Int = 32
  private static let mostStages: Int = 1000
  /// Between two requests. It is more than any chip has records.
  private static let mostReports: Int = 5000
  /// A touch of 200 minutiae takes 2.5 KiB.
  private static let largestCapture: Int = 4096

  private var awaited: Awaited = .greeting
  private var devices: [Int: DeviceFacts] = [:]
  private var prints: [Print] = []
  private var printBytes: Int = 0
  private var reportCount: Int = 0
  private var unread: Bytes = []

  /// Notes a request that is about to be sent.
  mutating func expectAnswer(to request: Request) {
    reportCount = 0
    guard case .start(let operation, let number) = request else { return }
    awaited =
      switch (operation, devices[number]) {
      case (.match(let prints), let device?): .verdict(device, among: prints.count)
      case (.list, let device?): .records(device)
      case (.enroll, let device?): .enrollment(device)
      default: .end
      }
  }

  /// The reports that these bytes complete.
  mutating func receive(_ bytes: Bytes) throws(Violation) -> [Report] {
    unread += bytes
    var (stream, reports): (Fields, [Report]) = (Fields(rest: unread[...]), [])
    while let message = try stream.wholeMessage() {
      reportCount += 1
      guard reportCount <= Self.mostReports else { throw Violation("reports without end") }
      var fields = Fields(rest: message)
      if let report = try read(&fields) { reports.append(report) }
      guard fields.rest.isEmpty else { throw Violation("a report with bytes left over") }
    }
    unread = Bytes(stream.rest)
    return reports
  }

  private mutating func read(_ fields: inout Fields) throws(Violation) -> Report? {
    switch (try fields.number(), awaited) {
    case (REPORT_HELLO, .greeting):
      guard try fields.number() == WIRE_VERSION else {
        throw Violation("the greeting of another version of thumblatch, so the agent needs a restart")
      }
      let (flags, version): (Int, String) = (try fields.number(), try fields.text())
      awaited = .end
      return .hello(
        DriverHost(
          libraryVersion: version.isEmpty ? nil : version, confinesFiles: flags & CONFINED_FILES != 0,
          confinesCalls: flags & CONFINED_CALLS != 0))
    case (_, .greeting), (REPORT_DONE, .nothing): throw Violation("a report out of turn")
    case (REPORT_DEVICE, _): return .device(try readDevice(&fields))
    case (REPORT_REFUSED, _): return .refused(try fields.text())
    case (REPORT_WAITED, _): return .waited(token: try fields.number())
    case (REPORT_REMOVED, _):
      return devices.removeValue(forKey: try fields.number()).map { .removed(device: $0.number) }
    case (REPORT_STATE, _):
      let (number, flags): (Int, Int) = (try fields.number(), try fields.number())
      let sensor = Device.Sensor(
        wantsFinger: flags & STATE_WANTS_FINGER != 0, feelsFinger: flags & STATE_FEELS_FINGER != 0,
        isSwitchingOff: flags & STATE_SWITCHING_OFF != 0)
      return .state(device: number, sensor, isHot: flags & STATE_HOT != 0)
    case (REPORT_VERDICT, .verdict(let device, let count)):
      awaited = .end
      return .step(try readVerdict(&fields, of: device, among: count))
    case (REPORT_RETRY, .verdict):
      awaited = .end
      return .step(.retry(try fields.retryReason()))
    case (REPORT_RETRY, .enrollment): return .step(.retry(try fields.retryReason()))
    case (REPORT_STAGE, .enrollment):
      let (done, total): (Int, Int) = (
        try fields.number(upTo: Self.mostStages), try fields.number(upTo: Self.mostStages)
      )
      return .step(.stage(done: min(done, total), total: total))
    case (REPORT_PRINT, .enrollment(let device)):
      awaited = .end
      try keep(fields.bytes(), from: device)
      return nil
    case (REPORT_PRINT, .records(let device)):
      try keep(fields.bytes(), from: device)
      return nil
    case (REPORT_DONE, _):
      let outcome: Int = try fields.number()
      let error = DeviceError(outcome: outcome, words: try fields.text())
      guard error != nil || outcome == OUTCOME_SUCCESS else { throw Violation("an unknown outcome") }
      defer { (awaited, prints, printBytes) = (.nothing, [], 0) }
      return .done(prints: prints, error)
    default: throw Violation("a report out of turn")
    }
  }

  private mutating func readDevice(_ fields: inout Fields) throws(Violation) -> DeviceFacts {
    let device = DeviceFacts(
      number: try fields.number(), flags: try fields.number(),
      enrollStages: try fields.number(upTo: Self.mostStages), driver: try fields.text(),
      id: try fields.text(),
      name: try fields.text())
    if let known = devices.updateValue(device, forKey: device.number) {
      guard (known.driver, known.id) == (device.driver, device.id),
        known.has(IS_IMAGE_READER) == device.has(IS_IMAGE_READER)
      else { throw Violation("a reader that became another") }
    }
    guard devices.count <= Self.mostDevices else { throw Violation("too many readers") }
    return device
  }

  private func readVerdict(_ fields: inout Fields, of device: DeviceFacts, among count: Int) throws(Violation)
    -> Report.Step
  {
    let position: Int = try fields.number(upTo: count)
    let size: (width: Int, height: Int) = (try fields.number(upTo: 10_000), try fields.number(upTo: 10_000))
    let bytes: Bytes = try fields.bytes()
    guard device.has(IS_IMAGE_READER) else { return .matched(position == 0 ? nil : position - 1) }
    guard !bytes.isEmpty else { return .captured(.unreadable(.general)) }
    guard bytes.count <= Self.largestCapture, let print = Print(Secret(bytes)), device.suits(print),
      print.touches.count == 1, let touch = print.touches.first, touch.isPlausible
    else { throw Violation("a touch that no image could give") }
    return .captured(.image(print: print.serialized, Touch(touch.minutiae, imageSize: size)))
  }

  private mutating func keep(_ bytes: Bytes, from device: DeviceFacts) throws(Violation) {
    printBytes += bytes.count
    guard printBytes <= WIRE_LONGEST_REPORT else { throw Violation("too many prints") }
    guard let print = Print(Secret(bytes)), device.suits(print) else {
      throw Violation("a print that is damaged or another reader's")
    }
    prints.append(print)
  }
}

/// Takes fields off the front of some bytes.
private struct Fields {
  typealias Violation = Conversation.Violation
  /// Of a name or a message, more than this is left out.
  private static let longestText: Int = 256

  var rest: ArraySlice<UInt8>

  /// Nil, with nothing taken, until all of it has come.
  mutating func wholeMessage() throws(Violation) -> ArraySlice<UInt8>? {
    guard rest.count >= 4 else { return nil }
    var ahead: Fields = self
    let length: Int = try ahead.number(upTo: WIRE_LONGEST_REPORT)
    guard ahead.rest.count >= length else { return nil }
    self = ahead
    return try take(length)
  }

  mutating func number(upTo limit: Int = .max) throws(Violation) -> Int {
    let number: Int = try take(4).reversed().reduce(0) { $0 << 8 | Int($1) }
    guard number <= limit else { throw Violation("a number out of range") }
    return number
  }

  mutating func bytes() throws(Violation) -> Bytes { Bytes(try take(number())) }

  mutating func text() throws(Violation) -> String {
    String(decoding: try take(number()).prefix(Self.longestText), as: UTF8.self).printable
  }

  mutating func retryReason() throws(Violation) -> RetryReason {
    if case .retry(let reason) = DeviceError(outcome: try number(), words: "") { reason } else { .general }
  }

  private mutating func take(_ count: Int) throws(Violation) -> ArraySlice<UInt8> {
    guard count <= rest.count else { throw Violation("a report that is cut short") }
    defer { rest = rest.dropFirst(count) }
    return rest.prefix(count)
  }
}
