import Configuration
import EventLoop
import ThumblatchModel

/// The client of the `webauthn` dialect.
@ServiceActor
public final class WebAuthnBackend: KeyDirectory {
  public let connection: Connection
  private(set) var cookies: CeremonyCookies = CeremonyCookies()

  public init(_ connection: Connection) { self.connection = connection }

  /// A client for one payment, which passes on none of a server's words that repeat one of these values.
  public func hiding(_ values: [String]) -> WebAuthnBackend {
    var discreet: Connection = connection
    discreet.sensitive = values.map(Secret.init(text:))
    let client = WebAuthnBackend(discreet)
    client.cookies = cookies
    return client
  }

  var settings: BackendSettings { connection.settings }
}
