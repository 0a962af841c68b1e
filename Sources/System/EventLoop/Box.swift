/// Carries a Swift value through a C callback's `void *`.
public final class Box<Value> {
  private let value: Value

  private init(_ value: Value) { self.value = value }

  /// Balance with `releaseBox` or `take`.
  public static func retain(_ value: Value) -> UnsafeMutableRawPointer {
    Unmanaged.passRetained(Box(value)).toOpaque()
  }

  public static func value(at pointer: UnsafeMutableRawPointer!) -> Value {
    Unmanaged<Box>.fromOpaque(pointer).takeUnretainedValue().value
  }

  public static func take(_ pointer: UnsafeMutableRawPointer!) -> Value {
    Unmanaged<Box>.fromOpaque(pointer).takeRetainedValue().value
  }
}

/// A `GDestroyNotify` for any box.
public func releaseBox(_ pointer: UnsafeMutableRawPointer?) {
  if let pointer { Unmanaged<AnyObject>.fromOpaque(pointer).release() }
}
