import EventLoop
import Gatekeeper
import ThumblatchAPI
import VarlinkServer

/// A method of the API with its handler, as a feature offers it.
@ServiceActor
package struct APIRoute {
  package typealias Step = @ServiceActor () async throws -> Void

  private let make:
    (_ openVault: @escaping Step, _ ended: @escaping @ServiceActor () -> Void) -> Route<Caller>

  /// Unless `needsVault` is false, the method answers with the vault's error while there is no open vault.
  /// `admit` may refuse a call before any work is done for it.
  package init<Request: Method>(
    _ handler: @escaping @ServiceActor (Request, Call) async throws -> Request.Reply, needsVault: Bool = true,
    admit: @escaping @ServiceActor (Request, Call) throws -> Void = { _, _ in }
  ) {
    make = { openVault, ended in
      Route { (request: Request, call: Call) in
        try admit(request, call)
        guard needsVault else { return try await handler(request, call) }
        _ = try call.options.promptTime()
        try await openVault()
        defer { ended() }
        return try await handler(request, call)
      }
    }
  }

  /// The route for the socket. A method that needs the vault calls `openVault` before its handler, and `ended` after.
  package func served(openVault: @escaping Step, ended: @escaping @ServiceActor () -> Void) -> Route<Caller> {
    make(openVault, ended)
  }
}
