import EventLoop
import Posix
import ThumblatchModel

/// The fingerprint reader. It is armed only during `match` and `enroll`.
///
/// Calls take turns. Cancelling a call's task ends the call at once, while the device winds down behind it.
/// The callbacks run on the reader's loop.
@ReaderActor
public final class Reader {
  /// Keeps a driver that fails every scan at once from spinning.
  private static let rearmInterval: Duration = .milliseconds(200)

  let keeper: Keeper
  private var fingerMayRest: Bool = false

  /// `device` is a driver or `DRIVER/ID`, and nil takes any reader.
  public nonisolated init(
    allowVirtual: Bool, device: String? = nil, onChange: @escaping @Sendable (ReaderStatus) -> Void
  ) {
    LibraryLog.limit
    keeper = Keeper(choice: ReaderChoice(allowVirtual: allowVirtual, wanted: device), onChange: onChange)
  }

  /// Finds a reader and opens it. Returns when the first status has been reported.
  public func start() async { await keeper.start() }

  /// Ends every call and closes the reader, which `start` can open again.
  public func stop() async { await keeper.stop(because: Keeper.stopped) }

  /// The same, with sleep given as the cause.
  public func sleep() async {
    await keeper.stop(because: "The fingerprint reader is closed while the device sleeps.")
  }

  /// While fprintd runs it is named when the reader cannot be opened, and when it ends that is tried at once.
  public func noteFprintd(isRunning: Bool) { keeper.fprintdIsRunning = isRunning }

  /// Returns the index of the finger that matched, or nil for a miss, without waiting for the finger to lift.
  ///
  /// Each finger is its list of prints. Prints that do not suit the reader are left out, and a reader that
  /// cannot identify checks only the first finger.
  public func match(
    _ fingers: [[Secret]], progress: @escaping @Sendable (ScanProgress) -> Void
  ) async throws(ReaderError) -> Int? {
    let call = Call<Int?>(keeper, progress: progress)
    return try await scan(for: call, isEnrollment: false) { device, scan throws(DeviceError) in
      let gallery = Gallery(fingers, for: device)
      guard !gallery.prints.isEmpty else {
        call.end(.failure(.unavailable("No enrolled finger suits this fingerprint reader. Enroll again.")))
        return
      }
      var hasVerdict: Bool = false
      do throws(DeviceError) {
        try await device.match(gallery.prints, scan.cancellation) { verdict in
          hasVerdict = true
          guard scan.acceptVerdict() else { return }
          switch verdict {
          case .decided(let position):
            self.keeper.recordSuccess()
            call.end(.success(position.map { gallery.owners[$0] }))
          case .retry(let reason):
            call.report(.retry(reason))
            call.expectTouch()
          }
        }
      } catch .retry where hasVerdict, .notFound where hasVerdict {
        // The operation's error only repeats the verdict.
      }
    }
  }

  /// Returns a print for each touch on an image reader, and the one handle on a match-on-chip reader.
  public func enroll(
    _ finger: Finger?, progress: @escaping @Sendable (ScanProgress) -> Void
  ) async throws(ReaderError) -> [Secret] {
    let call = Call<[Secret]>(keeper, progress: progress)
    return try await scan(for: call, isEnrollment: true) { device, scan throws(DeviceError) in
      let template: Print = device.makeTemplate(for: finger)
      var touches: [Secret?] = []
      let enrolled: Print?
      do throws(DeviceError) {
        enrolled = try await device.enroll(template, scan.cancellation) { step in
          switch step {
          case .retry(let reason): _ = scan.accept(.retry(reason))
          case .stage(let done, let print):
            let counts: Bool = scan.accept(.stage(done: done, total: device.enrollStages))
            if counts, !device.matchesOnChip { touches.append(print?.serialized) }
          }
        }
      } catch {
        // The chip may have stored the finger before the failure. Mostly it has not, and this fails too.
        if template.isOnChip { try? await device.delete(template) }
        throw error
      }
      self.keeper.recordSuccess()
      let prints: [Secret] = (device.matchesOnChip ? [enrolled?.serialized] : touches).compactMap { $0 }
      if !scan.isDropped, !prints.isEmpty, call.end(.success(prints)) { return }
      if let enrolled, enrolled.isOnChip { try await device.delete(enrolled) }
    }
  }

  /// Arms the reader with `operation`, again and again until that has answered the call.
  private func scan<Value>(
    for call: Call<Value>, isEnrollment: Bool,
    _ operation: @escaping @ReaderActor (Device, Scan<Value>) async throws(DeviceError) -> Void
  ) async throws(ReaderError) -> Value {
    call.expectTouch()
    return try await call.run { [self] () throws(ReaderError) in
      while !call.isOver {
        let device: Device = try keeper.deviceForScanning()
        let nextArming: Instant = .now + Self.rearmInterval
        let scan = Scan(on: device, for: call, isEnrollment: isEnrollment, fingerMayRest: fingerMayRest)
        keeper.interrupt = scan.interrupt
        keeper.limitTurn()
        var failure: DeviceError?
        do throws(DeviceError) { try await operation(device, scan) } catch { failure = error }
        let wasDropped: Bool = scan.isDropped
        scan.close()
        (keeper.interrupt, fingerMayRest) = (nil, scan.fingerMayRest)

        switch failure {
        case nil: break
        case .cancelled where wasDropped, .duplicate where wasDropped: break
        case .retry(let reason): if !wasDropped { call.report(.retry(reason)) }
        case let error?: await keeper.recover(device, from: error) { call.end(.failure($0)) }
        }
        if !call.isOver { await Timeout.wait(nextArming - .now) }
      }
    }
  }
}
