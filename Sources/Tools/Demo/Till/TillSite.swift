import Bridge
import HTTPServer
import Synchronization
import ThumblatchAPI
import ThumblatchModel

/// Stands for the integrator's web server. It also works the simulated reader and network, which no bridge does.
final class TillSite {
  private let server: Server
  private let pages: Pages = Pages()

  init() throws {
    server = try Server(
      on: ListenAddress(parsing: "127.0.0.1:0"),
      options: Server.Options(bodyBytes: 1024, idleTimeout: .seconds(30), workers: 1), service: pages)
  }

  var origin: String { "http://\(server.address)" }

  /// From here to `stop`, the stage belongs to the site's one worker.
  func open(bridge: String, token: BridgeToken, stage: Stage) {
    let door = Door(port: server.address.port, origins: [origin], token: token)
    let shop = Shop(door: door, bridge: bridge, stage: stage)
    pages.shop.withLock { $0 = shop }
  }

  func stop() { server.stop() }
}

private final class Pages: Service {
  let shop: Mutex<Shop?> = Mutex(nil)

  func answer(_ request: Request) -> Response {
    guard let shop = shop.withLock({ $0 }) else { return Refusal.notFound.response() }
    do {
      try shop.door.checkAddress(of: request)
      guard request.method == "POST" else { return try shop.page(at: request.path) }
      try shop.door.checkCaller(of: request)
      return try shop.simulate(request.path)
    } catch {
      return (error as? Refusal ?? Refusal(500, .internal, "The simulation failed: \(error)")).response()
    }
  }

  func answer(_ rejection: Rejection) -> Response { Refusal(rejection).response() }
}

private struct Shop: @unchecked Sendable {
  let door: Door
  let bridge: String
  let stage: Stage

  func page(at path: String) throws -> Response {
    guard let file = WebFile(path == "/" ? "till/index.html" : "till\(path)") else { throw Refusal.notFound }
    let policy: String =
      "default-src 'self'; script-src 'self' \(bridge); connect-src 'self' \(bridge); frame-ancestors 'none'; "
      + "require-trusted-types-for 'script'"
    return Response(
      type: file.type, headers: ["Content-Security-Policy": policy],
      body: Bytes(file.text.replacing("http://\(BridgeSettings.defaultAddress)", with: bridge).utf8))
  }

  /// Answers with the state of the network.
  func simulate(_ path: String) throws -> Response {
    switch path {
    case "/simulate/cashier": try touch(Cast.firstFinger)
    case "/simulate/manager": try touch(Cast.managersFinger)
    case "/simulate/stranger": try touch(Cast.strangersFinger)
    case "/simulate/offline": stage.stopBackend()
    case "/simulate/online": try stage.resumeBackend()
    case "/simulate/nothing": break
    default: throw Refusal.notFound
    }
    return Response(type: "application/json", body: try JSON.encode(["online": stage.isBackendUp]))
  }

  private func touch(_ finger: String) throws {
    _ = try playTouches(of: finger, times: 1, agent: stage.socket, patience: .seconds(10))
  }
}
