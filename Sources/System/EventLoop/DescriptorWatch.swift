import CGLib

/// Calls back on a loop while a descriptor is ready. The watch ends when this object goes.
public final class DescriptorWatch {
  public struct Condition: OptionSet, Sendable {
    public let rawValue: UInt32
    public init(rawValue: UInt32) { self.rawValue = rawValue }

    public static let readable: Condition = Condition(rawValue: G_IO_IN.rawValue)
    public static let writable: Condition = Condition(rawValue: G_IO_OUT.rawValue)
    /// The other end is gone or the descriptor failed. It is reported whether asked for or not.
    public static let broken: Condition = Condition(rawValue: G_IO_HUP.rawValue | G_IO_ERR.rawValue)
  }

  private typealias Handler = @Sendable (Condition) -> Void
  private let source: UnsafeMutablePointer<GSource>

  public init(
    _ descriptor: Int32, for condition: Condition, on loop: Loop,
    _ handler: @escaping @Sendable (Condition) -> Void
  ) {
    source = g_unix_fd_source_new(descriptor, GIOCondition(rawValue: condition.union(.broken).rawValue))
    let callback: GUnixFDSourceFunc = { _, condition, box in
      Box<Handler>.value(at: box)(Condition(rawValue: condition.rawValue))
      return 1
    }
    // GLib stores every kind of source callback as a GSourceFunc and casts it back.
    loop.attach(source, callback: unsafeBitCast(callback, to: GSourceFunc.self), holding: handler as Handler)
  }

  /// A watch on the service loop.
  @ServiceActor
  public convenience init(
    _ descriptor: Int32, for condition: Condition, _ handler: @escaping @ServiceActor (Condition) -> Void
  ) {
    self.init(descriptor, for: condition, on: .service) { ready in
      ServiceActor.assumeOnLoop { handler(ready) }
    }
  }

  deinit {
    g_source_destroy(source)
    g_source_unref(source)
  }
}
