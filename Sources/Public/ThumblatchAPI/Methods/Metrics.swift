public struct GetMetrics: Method {
  public typealias Reply = MetricsPage
  public static let summary: String = "Counts, times and states for Prometheus. They name nobody."

  public init() {}
}

public struct MetricsPage: Codable, Sendable {
  /// In Prometheus's text format.
  public var text: String

  public init(text: String) {
    self.text = text
  }
}
