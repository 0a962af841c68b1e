import CGLib
import EventLoop
import ThumblatchModel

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

  @ReaderActor
  static func wait(_ delay: Duration) async {
    var timeout: Timeout?
    await withCheckedContinuation { (waiter: CheckedContinuation<Void, Never>) in
      timeout = Timeout(after: delay) { waiter.resume() }
    }
    withExtendedLifetime(timeout) {}
  }
}
