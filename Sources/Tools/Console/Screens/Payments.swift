import ThumblatchAPI
import ThumblatchModel

/// Payments, and settling those whose outcome is unknown.
extension Console {
  func payments() throws {
    while true {
      let unknown: PaymentList = try session.call(ListPayments(unknown: true, limit: 1000))
      let open: [PaymentInfo] =
        try unknown.payments + session.call(ListPayments(limit: 1000, queued: true)).payments
      let ids: Set<String> = Set(open.map(\.id))
      let all: [PaymentInfo] =
        try open + session.call(ListPayments(limit: 200)).payments.filter { !ids.contains($0.id) }
      guard !all.isEmpty else {
        return try session.read("Payments", [.text("This device has made no payments.")])
      }
      let summary: String =
        unknown.payments.isEmpty
        ? "No payment needs settling. These are the latest."
        : "To settle: \(unknown.payments.count). Each may or may not have been made. The latest others follow."
      let index: Int = try session.pick(
        "Payments", [.text(summary), .facts(session.status().outbox.facts)],
        columns: [
          Column("Time (UTC)", 11), Column("Amount", 14), Column("Payee"), Column("Id"),
          Column("Outcome", 11),
        ],
        rows: all.map {
          [
            $0.time.dayAndTime, "\($0.amount) \($0.currency)", $0.payee, $0.id,
            $0.isUnknown ? "TO SETTLE" : $0.outcome,
          ]
        }, search: all.map { "\($0.payee) \($0.id) \($0.operator) \($0.amount) \($0.outcome)" })
      try session.attempt { try show(payment: all[index].id) }
    }
  }

  private func show(payment id: String) throws {
    let title: String = "Payment \(id)"
    var payment: PaymentInfo = try session.call(GetPayment(id: id))
    guard payment.isUnknown else { return try session.read(title, [.facts(payment.facts)]) }
    while payment.isUnknown {
      let shown: PaymentInfo = payment
      try session.offer(
        title,
        [.text("Look it up in the backend's records, then say what you found."), .gap, .facts(shown.facts)],
        [
          Choice("Show purchases like it (needs the account that paid)") { try lookAlikes(of: id, title) },
          Choice("It was paid") { try resolve(shown, as: .approved, title) },
          Choice("It was not paid") { try resolve(shown, as: .declined, title) },
        ])
      payment = try session.call(GetPayment(id: id))
    }
  }

  private func lookAlikes(of id: String, _ title: String) throws {
    let found: [Block] = try session.converse(title, GetLookAlikes(id: id)).purchases.flatMap {
      purchase -> [Block] in
      [
        .facts([
          ("Transaction", purchase.transactionId), ("Time", purchase.time), ("Status", purchase.status),
          ("Payee", purchase.payee), ("Known as", purchase.claimedBy),
        ]), .gap,
      ]
    }
    try session.read(
      title, found.isEmpty ? [.text("None of the account's recent purchases is like it.")] : found)
  }

  private func resolve(_ payment: PaymentInfo, as outcome: PaymentOutcome, _ title: String) throws {
    var transaction: String = ""
    if outcome == .approved {
      transaction = try session.ask(
        title, [.text("What does the backend call it? Leave this empty if you do not know.")],
        label: "Transaction", .code
      ).trimmed
    }
    let verdict: String = outcome == .approved ? "paid" : "not paid"
    let what: String = "\(payment.amount) \(payment.currency) to \(payment.payee)"
    try session.confirm(
      title,
      [.text("Record \(what) as \(verdict)?", .strong), .text("This sends nothing, and cannot be undone.")],
      yes: "Record it as \(verdict)")
    _ = try session.converse(
      title,
      ResolvePayment(id: payment.id, outcome: outcome, transactionId: transaction.isEmpty ? nil : transaction)
    )
    session.notice = .good("\(what) is recorded as \(verdict).")
  }
}

extension OutboxInfo {
  fileprivate var facts: [(String, String?)] {
    let sums: String = (queuedTotals ?? [:]).sorted { $0.key < $1.key }.map { ", \($0.value) \($0.key)" }
      .joined()
    let counts: [(String, Int?, String)] = [
      ("Queued offline", queued, sums), ("Held by the backend", held, ""), ("Declined since", refused, ""),
    ]
    return counts.map { label, count, more in (label, count.flatMap { $0 > 0 ? "\($0)\(more)" : nil }) }
  }
}

extension PaymentInfo {
  fileprivate var isUnknown: Bool { outcome == PaymentOutcome.unknown.rawValue }

  fileprivate var facts: [(String, String?)] {
    let main: [(String, String?)] = [
      ("Id", id), ("Amount", "\(amount) \(currency)"), ("Payee", payee), ("Time", time),
      ("Operator", self.operator),
      ("Outcome", isUnknown ? "unknown" : outcome), ("Action", action?.rawValue), ("Manager", approver),
      ("Backend", backend), ("Key", idempotencyKey),
      ("Transaction", transactionId), ("Reason", reason), ("Resolved by", resolvedBy),
    ]
    return main + fields.sorted { $0.key < $1.key }.map { ("Field", "\($0.key): \($0.value)") }
  }
}

extension String {
  /// "12-25 10:00", of a time in RFC 3339.
  var dayAndTime: String { "\(dropFirst(5).prefix(5)) \(dropFirst(11).prefix(5))" }
}
