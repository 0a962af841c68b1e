import BackendWire
import HTTPServer
import Posix
import ThumblatchModel

/// The running backend.
public final class BackendServer {
  private let server: Server
  private let sender: PushSender
  private let sweeper: ExpirySweeper
  private let webhooks: WebhookSender

  public init(database: BackendDatabase, settings: ServerSettings) throws {
    // Streams must leave connections for requests.
    let room: Int = Int(try Server.makeRoomForConnections()) * 3 / 4
    if room < settings.push.mostStreams { Log.warning("there are connections for only \(room) push streams") }
    let hub = PushHub(
      database: database, mostStreams: min(room, settings.push.mostStreams),
      keepalive: settings.push.keepalive)
    let destinations = Destinations(hosts: settings.hosts, allowed: settings.push.bases)
    let metrics = Metrics()
    let routes: [Route] = try Routes(
      database: database, settings: settings, hub: hub, destinations: destinations, metrics: metrics
    )
    .all()
    sender = PushSender(database: database, hub: hub, destinations: destinations, token: settings.push.token)
    sweeper = ExpirySweeper(database: database, auditRetention: settings.auditRetention)
    webhooks = WebhookSender(database: database)
    // Each worker may be hashing a password, which takes 19 MiB.
    var options = Server.Options(bodyBytes: 64 << 10, idleTimeout: .seconds(30), workers: 8)
    options.longBodies = Server.LongBodies(bytes: DeviceAPI.siteBodyBytes, pathEndings: Routes.longBodyPaths)
    // Each idle stream slows the requests of its network thread.
    options.networkThreads = UInt32(max(1, room / 1536))
    do {
      server = try Server(
        on: settings.address, options: options,
        service: API(routes: routes, database: database, limit: settings.rateLimit, metrics: metrics))
    } catch let error as SystemError {
      throw ThumblatchError(.networkError, "The server \(error). Try another --listen address.")
    }
    sender.start()
    webhooks.start()
  }

  /// The base URL of the `webauthn` dialect.
  public var url: String { "http://\(server.address)\(Routes.base)" }

  public func stop() {
    server.stop()
    sender.stop()
    webhooks.stop()
  }
}

/// The one place where errors become responses. What it does not know is logged, and not sent.
private struct API: Service {
  let routes: [Route]
  let database: BackendDatabase
  let limit: RateLimit
  let metrics: Metrics

  func answer(_ request: Request) -> Response {
    let start: ContinuousClock.Instant = .now
    var found: Route?
    let response: Response = responding(to: request) {
      let match: Result<(Route, Call), any Error> = Result { try routes.find(request) }
      found = try? match.get().0
      try limit.admit(request, cost: found?.operation.cost ?? 1)
      let (route, call): (Route, Call) = try match.get()
      return try route.answer(call, database)
    }
    metrics.count(found, status: response.status, taking: .now - start)
    return response
  }

  private func responding(to request: Request, _ body: () throws -> Response) -> Response {
    do {
      return try body()
    } catch let refusal as Refusal {
      return refusal.response
    } catch let error as WebAuthnError {
      return Refusal(error).response
    } catch let outage as Outage {
      Log.error("\(outage)")
      return Refusal(
        .unavailable,
        "The database is unavailable, and the request may or may not have taken effect. Try again.",
        headers: ["Retry-After": "1"]
      ).response
    } catch {
      Log.error("\(request.method) \(request.path.quoted) failed: \(error)")
      return Refusal(.serverError, "The server failed. Its log has the cause.").response
    }
  }

  func answer(_ rejection: Rejection) -> Response {
    let response: Response =
      switch rejection {
      case .bodyTooLarge(let limit):
        Refusal(.tooLarge, "The body is longer than the limit of \(limit) bytes.").response
      case .stopping:
        Refusal(.unavailable, "The server is stopping. Try again.", headers: ["Retry-After": "1"]).response
      }
    metrics.count(nil, status: response.status, taking: .zero)
    return response
  }
}
