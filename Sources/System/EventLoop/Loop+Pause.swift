import CGLib
import ThumblatchModel

extension Loop {
  /// For work that nobody waits for. Unlike an `Alarm` it cannot fail or be cancelled, and does not count sleep.
  public func pause(for span: Duration) async {
    typealias Waiter = CheckedContinuation<Void, Never>
    await withCheckedContinuation { (waiter: Waiter) in
      let source: UnsafeMutablePointer<GSource> = g_timeout_source_new(
        guint(clamping: span.wholeMilliseconds))
      let callback: GSourceFunc = { box in
        Box<Waiter>.value(at: box).resume()
        return 0
      }
      attach(source, callback: callback, holding: waiter)
      g_source_unref(source)
    }
  }
}
