import ThumblatchModel

public struct SealAudit: Method {
  public typealias Reply = AuditSummary
  public static let summary: String = "Signs the audit log's present end with the device key."

  public init() {}
}

public struct AuditSummary: Codable, Sendable {
  /// The JSON line that ends an export.
  public var seal: String
  /// The numbers of the entries that it covers.
  public var first: Int64
  public var last: Int64
  /// PEM.
  public var deviceKey: String
  /// The name behind each present operator's opaque id.
  public var names: [String: String]

  public init(seal: String, first: Int64, last: Int64, deviceKey: String, names: [String: String]) {
    self.seal = seal
    self.first = first
    self.last = last
    self.deviceKey = deviceKey
    self.names = names
  }
}

public struct ReadAudit: Method {
  public typealias Reply = AuditPage
  public static let summary: String =
    "Some entries of the audit log, in order. Ask again until there are none."
  public var after: Int64
  public var last: Int64?

  public init(after: Int64, last: Int64? = nil) {
    self.after = after
    self.last = last
  }
}

public struct AuditPage: Codable, Sendable {
  /// Each is one line of an export.
  public var entries: [String]
  /// The `after` of the next call. It equals this call's at the end.
  public var reached: Int64

  public init(entries: [String], reached: Int64) {
    self.entries = entries
    self.reached = reached
  }
}
