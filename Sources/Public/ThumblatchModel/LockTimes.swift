/// When the soft lock closes by itself. A nil timer never fires.
public struct LockTimes: Sendable, Equatable {
  public var idle: Duration? = .seconds(5 * 60)
  public var background: Duration? = .seconds(5 * 60)
  public var maxSession: Duration? = .seconds(12 * 3600)
  /// A longer sleep locks.
  public var suspend: Duration? = .zero
  /// How long a prompt waits, unless its caller says otherwise.
  public var prompt: Duration = .seconds(30)

  public init() {}
}
