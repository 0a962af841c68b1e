import EventLoop
import Posix
import ThumblatchAPI
import ThumblatchModel

extension Route {
  private init(
    method: any Method.Type,
    run: @escaping @ServiceActor (Bytes, [String], VarlinkCall<Caller>) async throws -> Bytes
  ) {
    self.method = method
    self.run = run
  }

  /// Where a message says `unprivileged`, the handler sees the caller that `lower` gives.
  public func lowering(_ lower: @escaping @Sendable (Caller) -> Caller) -> Route {
    Route(method: method) { @ServiceActor message, names, call in
      var call: VarlinkCall<Caller> = call
      if call.isUnprivileged { call.caller = lower(call.caller) }
      return try await run(message, names, call)
    }
  }

  /// Reports each call's method, its error if it had one, and how long it took.
  public func timed(_ report: @escaping @ServiceActor (String, ErrorCode?, Duration) -> Void) -> Route {
    let name: String = method.methodName
    return Route(method: method) { @ServiceActor message, names, call in
      let start: Instant = .now
      do {
        let reply: Bytes = try await run(message, names, call)
        report(name, nil, .now - start)
        return reply
      } catch {
        let known: ThumblatchError? = error as? ThumblatchError ?? (error as? Refusal)?.error
        report(name, known?.code ?? (error is CancellationError ? .cancelled : .internal), .now - start)
        throw error
      }
    }
  }
}
