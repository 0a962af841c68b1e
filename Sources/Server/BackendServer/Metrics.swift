import Exposition
import Synchronization

/// What this process has answered, in Prometheus's text format. Labels come from the routes, never from requests.
final class Metrics: Sendable {
  private struct Tallies {
    var requests: [Labels: Int] = [:]
    var times: [Labels: Histogram] = [:]
  }

  private static let bounds: [Double] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10]

  private let tallies: Mutex<Tallies> = Mutex(Tallies())

  func count(_ route: Route?, status: Int, taking time: Duration) {
    let labels: Labels = ["method": route?.method ?? "", "route": route?.template ?? ""]
    let withStatus: Labels = labels + ["status": String(status)]
    tallies.withLock { tallies in
      tallies.requests[withStatus, default: 0] += 1
      tallies.times[labels, default: Histogram(bounds: Self.bounds)].add(time)
    }
  }

  func text(streams: Int, isDatabaseUp: Bool) -> String {
    let all: Tallies = tallies.withLock { $0 }
    var page = Exposition(prefix: "thumblatch_backend_")
    page.counter("requests_total", "Requests that were answered.", all.requests)
    page.histogram("request_duration_seconds", "The time that a worker spent on a request.", all.times)
    page.gauge("push_streams", "Push streams that are open.", value: streams)
    page.gauge("database_up", "Whether the database answers.", value: isDatabaseUp ? 1 : 0)
    return page.text
  }
}
