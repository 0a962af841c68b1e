import CFprint
import EventLoop
import ThumblatchModel

/// An `FpDevice`. It takes one operation at a time; keeping to that is the caller's job.
@ReaderActor
final class Device {
  /// What the driver says about its sensor. Some match-on-chip drivers say nothing.
  struct Sensor: Equatable {
    var wantsFinger: Bool = false
    var feelsFinger: Bool = false
  }

  enum Signal: String {
    case sensorChanged = "notify::finger-status"
    case temperatureChanged = "notify::temperature"
    case removed
  }

  enum Verdict {
    /// The position of the print that matched, or nil for a miss. An image reader also gives the touch's own print.
    case decided(Int?, scanned: Print?)
    case retry(RetryReason)
  }

  nonisolated(unsafe) private let pointer: UnsafeMutablePointer<FpDevice>

  init(retaining pointer: UnsafeMutablePointer<FpDevice>) {
    g_object_ref(pointer)
    self.pointer = pointer
  }

  deinit { g_object_unref(pointer) }

  var name: String { text(fp_device_get_name(pointer)) }
  var driver: String { text(fp_device_get_driver(pointer)) }
  var id: String { text(fp_device_get_device_id(pointer)) }
  var label: String { "\(driver)/\(id)" }
  var isVirtual: Bool { driver.hasPrefix("virtual_") }
  var enrollStages: Int { Int(fp_device_get_nr_enroll_stages(pointer)) }
  var canIdentify: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_IDENTIFY) != 0 }
  var canDelete: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_STORAGE_DELETE) != 0 }
  var hasStorage: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_STORAGE) != 0 }
  var canList: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_STORAGE_LIST) != 0 }
  var canClear: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_STORAGE_CLEAR) != 0 }
  var isAlwaysOn: Bool { fp_device_has_feature(pointer, FP_DEVICE_FEATURE_ALWAYS_ON) != 0 }
  var isHot: Bool { fp_device_get_temperature(pointer) == FP_TEMPERATURE_HOT }
  var isRemoved: Bool { fprint_device_is_removed(pointer) != 0 }

  var matchesOnChip: Bool {
    let instance = UnsafeMutableRawPointer(pointer).assumingMemoryBound(to: GTypeInstance.self)
    return g_type_check_instance_is_a(instance, fp_image_device_get_type()) == 0
  }

  var simulatorSocket: String? {
    driver == "virtual_image" ? text(g_getenv("FP_VIRTUAL_IMAGE")) : nil
  }

  var sensor: Sensor {
    let flags: UInt32 = fp_device_get_finger_status(pointer).rawValue
    return Sensor(
      wantsFinger: flags & FP_FINGER_STATUS_NEEDED.rawValue != 0,
      feelsFinger: flags & FP_FINGER_STATUS_PRESENT.rawValue != 0)
  }

  func isSame(as other: Device) -> Bool { pointer == other.pointer }

  func on(_ signal: Signal, _ body: @escaping @ReaderActor () -> Void) -> SignalHandler {
    SignalHandler(pointer, signal.rawValue, body)
  }

  /// The print, if it is whole and was made on this reader.
  func load(_ serialized: Secret) -> Print? {
    guard let print = Print(serialized), fp_print_compatible(print.pointer, pointer) != 0 else { return nil }
    return print
  }

  /// An empty print to enroll into. It names nobody: libfprint draws a random id for a chip's record.
  func makeTemplate(for finger: Finger?) -> Print {
    let template = Print(retaining: fp_print_new(pointer))
    guard let finger else { return template }
    let position: Int = Finger.allCases.prefix { $0 != finger }.count
    fp_print_set_finger(template.pointer, FpFinger(FP_FINGER_LEFT_THUMB.rawValue + UInt32(position)))
    return template
  }

  func open() async throws(DeviceError) {
    try await perform {
      fp_device_open(pointer, nil, $0, $1)
    } finish: {
      _ = fp_device_open_finish(self.pointer, $0, $1)
    }
  }

  func close() async throws(DeviceError) {
    try await perform {
      fp_device_close(pointer, nil, $0, $1)
    } finish: {
      _ = fp_device_close_finish(self.pointer, $0, $1)
    }
  }

  func delete(_ print: Print) async throws(DeviceError) {
    try await perform {
      fp_device_delete_print(pointer, print.pointer, nil, $0, $1)
    } finish: {
      _ = fp_device_delete_print_finish(self.pointer, $0, $1)
    }
  }

  func list() async throws(DeviceError) -> [Print] {
    try await perform {
      fp_device_list_prints(pointer, nil, $0, $1)
    } finish: { task, error in
      guard let list = fp_device_list_prints_finish(self.pointer, task, error) else { return [] }
      defer { g_ptr_array_unref(list) }
      return UnsafeBufferPointer(start: list.pointee.pdata, count: Int(list.pointee.len))
        .compactMap { $0.map { Print(owning: OpaquePointer(g_object_ref($0))) } }
    }
  }

  func clear() async throws(DeviceError) {
    try await perform {
      fp_device_clear_storage(pointer, nil, $0, $1)
    } finish: {
      _ = fp_device_clear_storage_finish(self.pointer, $0, $1)
    }
  }

  /// Verifies against one print, or identifies among several or none. On most readers it ends when the finger lifts.
  func match(
    _ prints: [Print], _ cancellation: Cancellation, onVerdict: @escaping @ReaderActor (Verdict) -> Void
  ) async throws(DeviceError) {
    typealias Handler = @ReaderActor (OpaquePointer?, OpaquePointer?, GError?) -> Void
    // libfprint does not release its callback's data when it refuses to start, so the box stays ours.
    let box: gpointer = Box<Handler>.retain { match, scanned, error in
      if let error { return onVerdict(.retry(RetryReason(error))) }
      onVerdict(
        .decided(prints.firstIndex { $0.pointer == match }, scanned: scanned.map(Print.init(retaining:))))
    }
    defer { releaseBox(box) }
    let report: FpMatchCb = { _, match, scanned, box, error in
      ReaderActor.assumeOnLoop { Box<Handler>.value(at: box)(match, scanned, error?.pointee) }
    }

    if prints.count == 1 {
      return try await perform {
        fp_device_verify(pointer, prints[0].pointer, cancellation.pointer, report, box, nil, $0, $1)
      } finish: {
        _ = fp_device_verify_finish(self.pointer, $0, nil, nil, $1)
      }
    }
    let gallery: UnsafeMutablePointer<GPtrArray> = g_ptr_array_new()
    defer { g_ptr_array_unref(gallery) }
    for print in prints { g_ptr_array_add(gallery, UnsafeMutableRawPointer(print.pointer)) }
    try await perform {
      fp_device_identify(pointer, gallery, cancellation.pointer, report, box, nil, $0, $1)
    } finish: {
      _ = fp_device_identify_finish(self.pointer, $0, nil, nil, $1)
    }
  }

  func enroll(
    _ template: Print, _ cancellation: Cancellation, onStep: @escaping @ReaderActor (ScanProgress) -> Void
  ) async throws(DeviceError) -> Print? {
    typealias Handler = @ReaderActor (ScanProgress) -> Void
    let box: gpointer = Box<Handler>.retain(onStep)
    defer { releaseBox(box) }
    let report: FpEnrollProgress = { device, done, _, box, error in
      let stage: ScanProgress = .stage(done: Int(done), total: Int(fp_device_get_nr_enroll_stages(device)))
      let step: ScanProgress = error.map { .retry(RetryReason($0.pointee)) } ?? stage
      ReaderActor.assumeOnLoop { Box<Handler>.value(at: box)(step) }
    }
    return try await perform {
      fp_device_enroll(pointer, template.pointer, cancellation.pointer, report, box, nil, $0, $1)
    } finish: {
      fp_device_enroll_finish(self.pointer, $0, $1).map(Print.init(owning:))
    }
  }

  /// `start` calls `fp_device_X`, and `finish` calls `fp_device_X_finish`.
  private func perform<Value: Sendable>(
    _ start: @ReaderActor (GAsyncReadyCallback, gpointer) -> Void,
    finish:
      @escaping @ReaderActor (OpaquePointer?, UnsafeMutablePointer<UnsafeMutablePointer<GError>?>) -> Value
  ) async throws(DeviceError) -> Value {
    typealias Completion = @ReaderActor (OpaquePointer?) -> Void
    let outcome: Result<Value, DeviceError> = await withCheckedContinuation { waiter in
      let completion: Completion = { task in
        // Otherwise a late cancel would hide a success, and with it a print that the chip has stored.
        g_task_set_check_cancellable(task, 0)
        let outcome: Result<Value, DeviceError> = DeviceError.catching { finish(task, $0) }
        // A driver may end a cancelled operation with an error of its own. A real fault shows again at the next.
        if case .failure(.fault) = outcome, g_cancellable_is_cancelled(g_task_get_cancellable(task)) != 0 {
          return waiter.resume(returning: .failure(.cancelled))
        }
        waiter.resume(returning: outcome)
      }
      let callback: GAsyncReadyCallback = { _, task, box in
        ReaderActor.assumeOnLoop { Box<Completion>.take(box)(task) }
      }
      start(callback, Box<Completion>.retain(completion))
    }
    return try outcome.get()
  }
}
