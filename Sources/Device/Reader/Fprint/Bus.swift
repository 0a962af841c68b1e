import CFprint
import EventLoop

/// An `FpContext`: the readers that are plugged in.
@ReaderActor
final class Bus {
  nonisolated(unsafe) private let pointer: UnsafeMutablePointer<FpContext> = fp_context_new()
  private var handlers: [SignalHandler] = []

  /// Looks for readers. Afterwards `onChange` is called whenever one comes or goes.
  init(onChange: @escaping @ReaderActor () -> Void) async {
    // Enumeration spins the loop, which would run other tasks inside this one.
    await Timeout.wait(.zero) { fp_context_enumerate(self.pointer) }
    handlers = ["device-added", "device-removed"].map { SignalHandler(pointer, $0, onChange) }
  }

  deinit { g_object_unref(pointer) }

  var devices: [Device] {
    guard let list = fp_context_get_devices(pointer)?.pointee else { return [] }
    return UnsafeBufferPointer(start: list.pdata, count: Int(list.len))
      .compactMap { $0.map { Device(retaining: $0.assumingMemoryBound(to: FpDevice.self)) } }
      .filter { !$0.isRemoved }
  }
}
