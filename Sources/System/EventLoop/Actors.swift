/// Isolation for everything that runs on `Loop.service`.
@globalActor
public actor ServiceActor {
  public static let shared: ServiceActor = ServiceActor()
  public nonisolated var unownedExecutor: UnownedSerialExecutor { Loop.service.asUnownedSerialExecutor() }

  /// Starts a task that stays on the loop. A plain `Task` would wake Dispatch's thread pool. An urgent one is for a person
  /// at the reader.
  @discardableResult
  public static func spawn<Value: Sendable>(
    isUrgent: Bool = false, _ body: @escaping @ServiceActor () async -> Value
  ) -> Task<
    Value, Never
  > {
    Task(executorPreference: Loop.service, priority: isUrgent ? .high : .medium, operation: body)
  }

  /// Runs `body` to its end even if the calling task is cancelled.
  public static func uncancelled<Value: Sendable>(_ body: @escaping @ServiceActor () async throws -> Value)
    async throws -> Value
  {
    try await Task(executorPreference: Loop.service, operation: body).value
  }

  /// Runs `body` on the loop, after everything that this thread posted before.
  public static func post(_ body: @escaping @ServiceActor () -> Void) {
    Loop.service.post { assumeOnLoop(body) }
  }

  /// For C callbacks that the loop itself makes.
  public static func assumeOnLoop<Value>(_ body: @ServiceActor () -> Value) -> Value {
    Loop.service.checkIsolated()
    return withoutActuallyEscaping(body) { unsafeBitCast($0, to: (() -> Value).self)() }
  }
}

/// Isolation for everything that runs on `Loop.reader`.
@globalActor
public actor ReaderActor {
  public static let shared: ReaderActor = ReaderActor()
  public nonisolated var unownedExecutor: UnownedSerialExecutor { Loop.reader.asUnownedSerialExecutor() }

  /// Starts a task that stays on the loop. A plain `Task` would wake Dispatch's thread pool.
  @discardableResult
  public static func spawn<Value: Sendable>(_ body: @escaping @ReaderActor () async -> Value) -> Task<
    Value, Never
  > {
    Task(executorPreference: Loop.reader, operation: body)
  }

  /// For C callbacks that the loop itself makes.
  public static func assumeOnLoop<Value>(_ body: @ReaderActor () -> Value) -> Value {
    Loop.reader.checkIsolated()
    return withoutActuallyEscaping(body) { unsafeBitCast($0, to: (() -> Value).self)() }
  }
}

/// Isolation for everything that runs on `Loop.vault`.
@globalActor
public actor VaultActor {
  public static let shared: VaultActor = VaultActor()
  public nonisolated var unownedExecutor: UnownedSerialExecutor { Loop.vault.asUnownedSerialExecutor() }

  /// For callbacks that the loop itself makes.
  public static func assumeOnLoop<Value>(_ body: @VaultActor () -> Value) -> Value {
    Loop.vault.checkIsolated()
    return withoutActuallyEscaping(body) { unsafeBitCast($0, to: (() -> Value).self)() }
  }
}
