import HTTPServer
import Synchronization
import ThumblatchModel

/// What `payment list` gives, for the page: the payments of some days, their totals, and their export.
struct TakingsViews: Sendable {
  private struct Entry: Encodable {
    let id: String
    let reference: String?
    /// On the clocks of the zone that was asked for.
    let sold: String
    let status: PaymentRecord.Status
    let action: String
    let amount: String
    let currency: String
    let payee: String
    let approver: String?
    let site: String?
    let device: String?
    let deviceName: String?
  }

  /// The rest of an export. Only the download's thread uses it.
  private final class Export: Sendable {
    private let state: Mutex<(reading: LedgerReading, heading: String)>
    private let csv: LedgerCSV

    init(_ reading: LedgerReading, in zone: Zone) {
      state = Mutex((reading: reading, heading: LedgerCSV.heading))
      csv = LedgerCSV(in: zone)
    }

    func nextPart() throws -> Bytes? {
      try state.withLock { state -> Bytes? in
        let heading: String = state.heading
        state.heading = ""
        guard heading.isEmpty else { return Bytes(heading.utf8) }
        guard let entries = try state.reading.next() else { return nil }
        let rows: [String] = entries.map(csv.row)
        return Bytes(rows.joined().utf8)
      }
    }
  }

  let database: BackendDatabase

  func list(_ call: Call, in scope: AdminScope) throws -> Response {
    let query: LedgerQuery = try ledgerQuery(of: call, in: scope)
    var reading = try LedgerReading(query, in: database)
    if let after = call.request.query["after"], !after.isEmpty { try reading.resume(at: after) }
    let items: [Entry] = try (reading.next() ?? []).map {
      Entry(
        id: $0.id, reference: $0.reference, sold: query.zone.clockTime(at: $0.soldAt), status: $0.status,
        action: $0.action, amount: $0.amount, currency: $0.currency, payee: $0.payee,
        approver: $0.envelope?.approver, site: $0.site, device: $0.device, deviceName: $0.deviceName)
    }
    return try .ok("Payments.", Page(items: items, next: reading.bookmark))
  }

  func totals(_ call: Call, in scope: AdminScope) throws -> Response {
    let totals: Totals = try LedgerReading(ledgerQuery(of: call, in: scope), in: database).totals()
    return try .ok("Totals.", ["days": totals.days, "totals": totals.overall])
  }

  func export(_ call: Call, in scope: AdminScope) throws -> Response {
    let query: LedgerQuery = try ledgerQuery(of: call, in: scope)
    let export = Export(try LedgerReading(query, in: database), in: query.zone)
    return Response(
      status: 200,
      headers: [
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": "attachment; filename=\"payments.csv\"",
        "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff",
      ], stream: ResponseStream(from: { try export.nextPart() }))
  }

  private func ledgerQuery(of call: Call, in scope: AdminScope) throws -> LedgerQuery {
    let given: [String: String] = call.request.query.filter { !$0.value.trimmed.isEmpty }
    var query = LedgerQuery(in: try Zone(given["zone"]))
    (query.from, query.to, query.reference) = (given["from"], given["to"], given["search"])
    (query.site, query.device) = (given["site"], given["device"])
    query.allowedSites = try database.snapshot { store -> [String]? in
      // First, since the complaint about an unknown site or device would name those of other sites.
      if let site = given["site"] { try scope.admit(.site(site), in: store) }
      if let device = given["device"] { try scope.admit(.device(device), in: store) }
      return try scope.isWholeFleet ? nil : store.sites.all().map { $0.id }.filter { scope.sees(site: $0) }
    }
    return query
  }
}
