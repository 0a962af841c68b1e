import CFprint
import EventLoop
import ThumblatchModel

/// A handler for a GObject's signal, whose arguments it ignores. It is disconnected when this object goes.
final class SignalHandler {
  private typealias Body = @ReaderActor () -> Void
  private let object: UnsafeMutableRawPointer
  private let number: gulong

  @ReaderActor
  init(_ object: UnsafeMutableRawPointer, _ signal: String, _ body: @escaping @ReaderActor () -> Void) {
    // Swapped, the box comes first, so one callback fits signals with any number of arguments.
    let callback: @convention(c) (gpointer?) -> Void = { ReaderActor.assumeOnLoop(Box<Body>.value(at: $0)) }
    self.object = g_object_ref(object)
    number = g_signal_connect_data(
      object, signal, unsafeBitCast(callback, to: GCallback.self), Box<Body>.retain(body),
      { box, _ in releaseBox(box) }, G_CONNECT_SWAPPED)
  }

  deinit {
    g_signal_handler_disconnect(object, number)
    g_object_unref(object)
  }
}

/// Calls back once on the reader's loop, after any events that are waiting, unless this object goes first.
///
/// Unlike an `Alarm` it needs no descriptor, so it cannot fail. It does not count time asleep.
final class Timeout {
  private typealias Body = @ReaderActor () -> Void
  private let source: UnsafeMutablePointer<GSource>

  init(after delay: Duration, _ body: @escaping @ReaderActor () -> Void) {
    source = g_timeout_source_new(guint(clamping: delay.wholeMilliseconds))
    g_source_set_priority(source, G_PRIORITY_LOW)
    let callback: GSourceFunc = { box in
      ReaderActor.assumeOnLoop(Box<Body>.value(at: box))
      return 0
    }
    g_source_set_callback(source, callback, Box<Body>.retain(body), releaseBox)
    g_source_attach(source, g_main_context_default())
  }

  deinit {
    g_source_destroy(source)
    g_source_unref(source)
  }

  /// Waits, and then runs `body` straight from the loop, outside any task.
  @ReaderActor
  static func wait(_ delay: Duration, then body: @escaping @ReaderActor () -> Void = {}) async {
    var timeout: Timeout?
    await withCheckedContinuation { (waiter: CheckedContinuation<Void, Never>) in
      timeout = Timeout(after: delay) {
        body()
        waiter.resume()
      }
    }
    withExtendedLifetime(timeout) {}
  }
}

/// Asks one of libfprint's operations to end early.
final class Cancellation {
  let pointer: UnsafeMutablePointer<GCancellable> = g_cancellable_new()

  deinit { g_object_unref(pointer) }

  @ReaderActor
  func cancel() { g_cancellable_cancel(pointer) }
}

/// A string that C owns, or an empty one for NULL.
func text(_ pointer: UnsafePointer<CChar>?) -> String {
  pointer.map { String(cString: $0) } ?? ""
}
