import ThumblatchModel

/// What was sold and refunded, for each currency. Amounts in different currencies are never added.
public struct Totals: Sendable {
  /// Its properties are its JSON.
  public struct Line: Encodable, Sendable {
    /// The day of sale. Nil in a line for all days.
    public let date: String?
    public let currency: String
    public let sales: Int
    public let sold: String
    public let refunds: Int
    public let refunded: String
    public let net: String
    /// They moved no money, and are in no amount.
    public let declined: Int
  }

  private struct Key: Hashable {
    let date: String?
    let currency: Currency
  }

  private struct Sum {
    var counts: (sales: Int, refunds: Int, declined: Int) = (0, 0, 0)
    var amounts: (sold: Int64, refunded: Int64) = (0, 0)
  }

  private let zone: Zone
  private var sums: [Key: Sum] = [:]

  init(in zone: Zone) { self.zone = zone }

  public var days: [Line] { lines.filter { $0.date != nil } }
  public var overall: [Line] { lines.filter { $0.date == nil } }

  mutating func add(_ payment: LedgerAmount) throws(ThumblatchError) {
    for date in [zone.date(at: payment.soldAt), nil] {
      let key = Key(date: date, currency: payment.amount.currency)
      var sum: Sum = sums[key] ?? Sum()
      if !payment.isCompleted {
        sum.counts.declined += 1
      } else if payment.isRefund {
        (sum.counts.refunds, sum.amounts.refunded) = (
          sum.counts.refunds + 1, try payment.added(to: sum.amounts.refunded)
        )
      } else {
        (sum.counts.sales, sum.amounts.sold) = (sum.counts.sales + 1, try payment.added(to: sum.amounts.sold))
      }
      sums[key] = sum
    }
  }

  private var lines: [Line] {
    sums.map { key, sum in
      func decimal(_ minorUnits: Int64) -> String {
        Money(minorUnits: minorUnits, currency: key.currency).decimal
      }
      return Line(
        date: key.date, currency: key.currency.code, sales: sum.counts.sales, sold: decimal(sum.amounts.sold),
        refunds: sum.counts.refunds, refunded: decimal(sum.amounts.refunded),
        net: decimal(sum.amounts.sold - sum.amounts.refunded), declined: sum.counts.declined)
    }.sorted { ($0.date ?? "", $0.currency) < ($1.date ?? "", $1.currency) }
  }
}

extension LedgerAmount {
  fileprivate func added(to sum: Int64) throws(ThumblatchError) -> Int64 {
    let (total, overflow): (Int64, Bool) = sum.addingReportingOverflow(amount.minorUnits)
    guard !overflow else {
      throw ThumblatchError(.tooLarge, "The total in \(amount.currency) is too large. Choose a shorter time.")
    }
    return total
  }
}
