import Synchronization
import ThumblatchModel

/// What this process has answered, in Prometheus's text format. Labels come from the routes, never from requests.
final class Metrics: Sendable {
  private struct Tally {
    var statuses: [Int: Int] = [:]
    /// How many took at most each of `bounds`.
    var within: [Int] = bounds.map { _ in 0 }
    var seconds: Double = 0
  }

  static let mediaType: String = "text/plain; version=0.0.4; charset=utf-8"
  private static let bounds: [Double] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10]

  private let tallies: Mutex<[String: Tally]> = Mutex([:])

  func count(_ route: Route?, status: Int, taking time: Duration) {
    let labels: String = "method=\"\(route?.method ?? "")\",route=\"\(route?.template ?? "")\""
    let seconds: Double = time / .seconds(1)
    tallies.withLock { tallies in
      var tally: Tally = tallies[labels] ?? Tally()
      tally.statuses[status, default: 0] += 1
      tally.seconds += seconds
      for (index, bound) in Self.bounds.enumerated() where seconds <= bound { tally.within[index] += 1 }
      tallies[labels] = tally
    }
  }

  func text(streams: Int, isDatabaseUp: Bool) -> String {
    let all: [(key: String, value: Tally)] = tallies.withLock { $0 }.sorted { $0.key < $1.key }
    var requests: [String] = []
    var times: [String] = []
    for (labels, tally) in all {
      let total: Int = tally.statuses.values.reduce(0, +)
      requests += tally.statuses.map { "{\(labels),status=\"\($0)\"} \($1)" }.sorted()
      times += zip(Self.bounds, tally.within).map { "_bucket{\(labels),le=\"\($0)\"} \($1)" }
      times += [
        "_bucket{\(labels),le=\"+Inf\"} \(total)", "_sum{\(labels)} \(tally.seconds)",
        "_count{\(labels)} \(total)",
      ]
    }
    return [
      Self.family("requests_total", "counter", "Requests that were answered.", requests),
      Self.family(
        "request_duration_seconds", "histogram", "The time that a worker spent on a request.", times),
      Self.family("push_streams", "gauge", "Push streams that are open.", [" \(streams)"]),
      Self.family("database_up", "gauge", "Whether the database answers.", [isDatabaseUp ? " 1" : " 0"]),
    ].joined()
  }

  private static func family(_ suffix: String, _ type: String, _ help: String, _ samples: [String]) -> String
  {
    let name: String = "thumblatch_backend_\(suffix)"
    return "# HELP \(name) \(help)\n# TYPE \(name) \(type)\n" + samples.map { "\(name)\($0)\n" }.joined()
  }
}
