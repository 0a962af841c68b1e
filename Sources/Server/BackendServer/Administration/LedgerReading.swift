import ThumblatchModel

/// Which payments the administrator asks for, in their own words.
public struct LedgerQuery: Sendable {
  /// A date in `zone`, which is included, or a time.
  public var from: String?
  public var to: String?
  public var user: String?
  public var site: String?
  public var device: String?
  /// The app's own id.
  public var reference: String?
  /// The ids of the sites to which the administrator is limited, if they are.
  var allowedSites: [String]?
  public let zone: Zone

  public init(in zone: Zone) { self.zone = zone }
}

/// Goes through the payments of a query in the order of their arrival. It reads a stretch at a time, each in a snapshot of
/// its own, so that neither its memory nor the wait of a payment grows with the ledger.
public struct LedgerReading: Sendable {
  private let database: BackendDatabase
  private let zone: Zone
  private let filter: LedgerFilter
  /// The sequences that are yet to be read. Their end is fixed, so that later payments are in no part of the answer.
  private var rest: ClosedRange<Int64>?

  public init(_ query: LedgerQuery, in database: BackendDatabase) throws {
    let start: Moment =
      try query.from.map { try query.zone.moment($0, endsDay: false) } ?? Moment(unixMilliseconds: .min)
    let end: Moment =
      try query.to.map { try query.zone.moment($0, endsDay: true) } ?? Moment(unixMilliseconds: .max)
    guard start < end else { throw ThumblatchError(.invalidRequest, "The time ends before it begins.") }
    self.database = database
    zone = query.zone
    filter = try database.snapshot { store in
      let named: [String]? = try query.site.map { [try store.sites.require(named: $0).id] }
      return LedgerFilter(
        sold: start..<end, account: try query.user.map { try store.accounts.require(named: $0).id },
        device: try query.device.map { try store.devices.require(id: $0).id },
        sites: named?.filter { query.allowedSites?.contains($0) != false } ?? query.allowedSites,
        reference: query.reference?.trimmed)
    }
    let time: Range<Moment>? = query.from == nil && query.to == nil ? nil : start..<end
    rest = try database.snapshot { try $0.ledger.sequences(soldIn: time) }
  }

  /// Where it has got to, for `resume`. Nil after the last stretch.
  var bookmark: String? { rest.map { String($0.lowerBound) } }

  mutating func resume(at bookmark: String) throws(ThumblatchError) {
    guard let first = Int64(bookmark), first > 0 else {
      throw ThumblatchError(.invalidRequest, "\"after\" is not the \"next\" of an earlier page.")
    }
    skip(to: first)
  }

  /// The payments of the next stretch, which may have none. Nil after the last.
  public mutating func next() throws -> [LedgerEntry]? {
    guard let stretch = take(500) else { return nil }
    return try database.snapshot { [filter] in try $0.ledger.entries(in: stretch, matching: filter) }
  }

  /// Of the payments that `next` has yet to give.
  public func totals() throws -> Totals {
    var (reading, totals): (LedgerReading, Totals) = (self, Totals(in: zone))
    while let stretch = reading.take(2000) {
      let amounts: [LedgerAmount] = try database.snapshot { [filter] in
        try $0.ledger.amounts(in: stretch, matching: filter)
      }
      for amount in amounts { try totals.add(amount) }
    }
    return totals
  }

  private mutating func take(_ length: Int64) -> ClosedRange<Int64>? {
    guard let whole = rest else { return nil }
    let last: Int64 = min(whole.upperBound, whole.lowerBound + length - 1)
    skip(to: last + 1)
    return whole.lowerBound...last
  }

  private mutating func skip(to first: Int64) {
    guard let last = rest?.upperBound else { return }
    rest = first <= last ? first...last : nil
  }
}
