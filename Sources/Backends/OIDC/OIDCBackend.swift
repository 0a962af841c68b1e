import EventLoop
import ThumblatchModel

/// The client of the `oidc` dialect.
@ServiceActor
public final class OIDCBackend: Dialect {
  public let connection: Connection

  public init(_ connection: Connection) { self.connection = connection }

  public func refresh(_ login: KeptLogin) async throws -> Tokens { throw Self.unsupported }
  public func signOut(_ login: KeptLogin, access: Secret?) async throws { throw Self.unsupported }

  public static let unsupported: ThumblatchError = ThumblatchError(
    .notPermitted, "This version does not speak the oidc dialect.")
}
