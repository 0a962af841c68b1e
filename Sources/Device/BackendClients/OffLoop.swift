import EventLoop

private let longestOnLoop: Int = 4 << 10

/// Reads a reply of `size` bytes. A long one gets a thread, since nothing may block the service loop.
func reading<Value: Sendable>(
  size: Int, isolation: isolated (any Actor)? = #isolation, _ read: @escaping @Sendable () -> Value
) async -> Value {
  size > longestOnLoop ? await offLoop(read) : read()
}
