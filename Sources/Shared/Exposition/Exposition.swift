/// The labels of one series, in the order in which they are written.
public struct Labels: Hashable, Sendable, ExpressibleByDictionaryLiteral {
  fileprivate var pairs: [String]

  public init(dictionaryLiteral elements: (String, String)...) {
    pairs = elements.map { name, value in "\(name)=\"\(value.unicodeScalars.map(Self.escaped).joined())\"" }
  }

  public static func + (left: Labels, right: Labels) -> Labels {
    var both: Labels = left
    both.pairs += right.pairs
    return both
  }

  fileprivate var spelled: String { pairs.isEmpty ? "" : "{\(pairs.joined(separator: ","))}" }

  private static func escaped(_ scalar: Unicode.Scalar) -> String {
    scalar == "\n" ? "\\n" : scalar == "\\" || scalar == "\"" ? "\\\(scalar)" : String(scalar)
  }
}

/// How long something took, counted into buckets.
public struct Histogram: Sendable {
  fileprivate let bounds: [Double]
  /// How many took at most each of `bounds`.
  fileprivate var within: [Int]
  fileprivate var count: Int = 0
  fileprivate var sum: Double = 0

  /// `bounds` are seconds, in rising order.
  public init(bounds: [Double]) {
    self.bounds = bounds
    within = bounds.map { _ in 0 }
  }

  public mutating func add(_ time: Duration) {
    let seconds: Double = time / .seconds(1)
    count += 1
    sum += seconds
    for (index, bound) in bounds.enumerated() where seconds <= bound { within[index] += 1 }
  }
}

/// A page in Prometheus's text format.
public struct Exposition {
  public static let mediaType: String = "text/plain; version=0.0.4; charset=utf-8"

  public private(set) var text: String = ""
  private let prefix: String

  /// Every name begins with `prefix`.
  public init(prefix: String) { self.prefix = prefix }

  public mutating func counter(_ name: String, _ help: String, _ series: [Labels: Int]) {
    family(name, "counter", help, series) { labels, value in ["\(labels.spelled) \(value)"] }
  }

  public mutating func gauge(_ name: String, _ help: String, _ series: [Labels: Int]) {
    family(name, "gauge", help, series) { labels, value in ["\(labels.spelled) \(value)"] }
  }

  public mutating func gauge(_ name: String, _ help: String, value: Int) { gauge(name, help, [[:]: value]) }

  public mutating func histogram(_ name: String, _ help: String, _ series: [Labels: Histogram]) {
    family(name, "histogram", help, series) { labels, times in
      let buckets: [(String, Int)] =
        zip(times.bounds, times.within).map { ("\($0)", $1) } + [("+Inf", times.count)]
      return buckets.map { "_bucket\((labels + ["le": $0]).spelled) \($1)" }
        + ["_sum\(labels.spelled) \(times.sum)", "_count\(labels.spelled) \(times.count)"]
    }
  }

  /// `samples` gives what follows the name on each line of one series.
  private mutating func family<Value>(
    _ suffix: String, _ type: String, _ help: String, _ series: [Labels: Value],
    samples: (Labels, Value) -> [String]
  ) {
    let name: String = prefix + suffix
    text += "# HELP \(name) \(help)\n# TYPE \(name) \(type)\n"
    for (labels, value) in series.sorted(by: { $0.key.spelled < $1.key.spelled }) {
      for sample in samples(labels, value) { text += "\(name)\(sample)\n" }
    }
  }
}

extension Exposition {
  /// The start of a device's page, and all of it while its agent does not answer.
  public static func ofDevice(isUp: Bool) -> Exposition {
    var page = Exposition(prefix: "thumblatch_")
    page.gauge("up", "Whether the agent answered.", value: isUp ? 1 : 0)
    return page
  }
}
