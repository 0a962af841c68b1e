import BackendWire
import HTTPServer
import Posix
import ThumblatchModel

/// What the administrator chooses about a server, checked.
public struct ServerSettings: Sendable {
  let address: ListenAddress
  let party: RelyingParty
  let accessTokenLifetime: Duration

  public init(listen: String, rpID: String, origin: String?, accessTokenLifetime: Duration)
    throws(ThumblatchError)
  {
    let labels: [Substring] = rpID.split(separator: ".", omittingEmptySubsequences: false)
    guard
      labels.allSatisfy({ !$0.isEmpty && $0.allSatisfy("abcdefghijklmnopqrstuvwxyz0123456789-".contains) })
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(rpID.quoted) is not a relying party id. Give a domain name in lower case, such as pay.example.com."
      )
    }
    let origin: String = origin ?? "https://\(rpID)"
    let parts: [Substring] = origin.split(separator: "/", omittingEmptySubsequences: false)
    guard parts.count == 3, ["https:", "http:"].contains(parts[0]), parts[1].isEmpty, !parts[2].isEmpty else {
      throw ThumblatchError(
        .invalidRequest,
        "\(origin.quoted) is not an origin. Give a scheme and a host with no path, such as https://\(rpID).")
    }
    guard (.seconds(1)...Logins.refreshLifetime).contains(accessTokenLifetime) else {
      throw ThumblatchError(
        .invalidRequest, "The access token lifetime must be from 1s to \(Logins.refreshLifetime.spelled).")
    }
    address = try ListenAddress(parsing: listen)
    party = RelyingParty(id: rpID, origin: origin)
    self.accessTokenLifetime = accessTokenLifetime
  }
}

/// The running backend.
public final class FleetServer {
  private static let basePath: String = "/api/v1"
  private let server: Server

  public init(books: Books, settings: ServerSettings) throws {
    let logins = try Logins(books: books, accessLifetime: settings.accessTokenLifetime)
    let credentials = Credentials(books: books, party: settings.party)
    let payments = Payments(books: books)
    let health: @Sendable (Call) throws -> Response = { _ in
      _ = try books.snapshot { try $0.account(id: "") }
      return try .ok("The server and its database answer.")
    }
    let base: String = Self.basePath
    let routes: [Route] = [
      Route("GET", "/healthz", health),
      Route("GET", "\(base)/healthz", health),
      Route("POST", "\(base)/mobile/auth/login", logins.login),
      Route("POST", "\(base)/mobile/auth/refresh", logins.refresh),
      Route("POST", "\(base)/auth/logout", logins.logout),
      Route("GET", "\(base)/biometric/register/options", credentials.registrationOptions),
      Route("POST", "\(base)/biometric/register/verify", credentials.register),
      Route("GET", "\(base)/biometric/auth/options", credentials.assertionOptions),
      Route("POST", "\(base)/biometric/auth/verify", credentials.approve),
      Route("GET", "\(base)/biometric/enrollments", credentials.list),
      Route("DELETE", "\(base)/biometric/enrollments/*", credentials.revoke),
      Route("POST", "\(base)/user/topup", payments.topUp),
      Route("GET", "\(base)/user/topup/*", payments.outcome),
      Route("GET", "\(base)/user/purchases", payments.history),
    ]
    // Each worker may be hashing a password, which takes 19 MiB.
    let options = Server.Options(bodyBytes: 64 << 10, idleTimeout: .seconds(30), workers: 8)
    do {
      server = try Server(on: settings.address, options: options, service: API(routes: routes))
    } catch let error as SystemError {
      throw ThumblatchError(.networkError, "The server \(error). Try another --listen address.")
    }
  }

  /// The base URL for an agent's configuration.
  public var url: String { "http://\(server.address)\(Self.basePath)" }

  public func stop() { server.stop() }
}

/// The one place where errors become responses. What it does not know is logged, and not sent.
private struct API: Service {
  let routes: [Route]

  func answer(_ request: Request) -> Response {
    do {
      return try routes.answer(request)
    } catch let refusal as Refusal {
      return refusal.response
    } catch let error as WebAuthnError {
      return Refusal(error).response
    } catch {
      Log.error("\(request.method) \(request.path.quoted) failed: \(error)")
      return Refusal(.serverError, "The server failed. Its log has the cause.").response
    }
  }

  func answer(_ rejection: Rejection) -> Response {
    switch rejection {
    case .bodyTooLarge(let limit):
      Refusal(.tooLarge, "The body is longer than the limit of \(limit) bytes.").response
    case .stopping:
      Refusal(.unavailable, "The server is stopping. Try again.", headers: ["Retry-After": "1"]).response
    }
  }
}
