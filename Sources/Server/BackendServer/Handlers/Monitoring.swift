import Exposition
import HTTPServer
import ThumblatchModel

/// What load balancers and Prometheus ask.
struct Monitoring: Sendable {
  let database: BackendDatabase
  let hub: PushHub
  let metrics: Metrics

  func liveness(_ call: Call) throws -> Response { try .ok("The server answers.") }

  func health(_ call: Call) throws -> Response {
    try askDatabase()
    return try .ok("The server and its database answer.")
  }

  func report(_ call: Call) throws -> Response {
    let text: String = metrics.text(streams: hub.openStreams, isDatabaseUp: (try? askDatabase()) != nil)
    return Response(
      status: 200, headers: ["Content-Type": Exposition.mediaType, "Cache-Control": "no-store"],
      body: Bytes(text.utf8))
  }

  private func askDatabase() throws { _ = try database.snapshot { try $0.accounts.find(id: "") } }
}
