import Configuration
import EventLoop

/// The client of the `webauthn` dialect. It keeps no state.
@ServiceActor
public final class WebAuthnBackend: KeyDirectory {
  public let connection: Connection

  public init(_ connection: Connection) { self.connection = connection }

  var settings: BackendSettings { connection.settings }
}
