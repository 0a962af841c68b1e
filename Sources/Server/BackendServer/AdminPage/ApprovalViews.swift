import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// What the page shows of payments and offline receipts. It never shows a receipt's sealed fields.
struct ApprovalViews: Sendable {
  private struct Entry: Encodable {
    /// The payment's id, or the receipt's hash.
    let id: String
    let time: Moment
    let status: String
    let reason: String?
    let action: String
    let amount: String
    let currency: String
    let payee: String
    var user: String?
    var payment: String?
    var device: String?
    var deviceName: String?
    /// These are nil or empty where the account's PIN paid.
    let envelope: Envelope?
    let hash: String?
    /// The registered key, as PEM.
    let publicKey: String?
    var flags: [ChainFlag] = []

    init(_ record: PaymentRecord, in store: Store) throws {
      (id, time, status, reason) = (record.id, record.created, record.status.rawValue, record.refusal)
      (action, amount, currency) = (record.action, record.amount.decimal, record.amount.currency.code)
      (envelope, hash) = (record.proof?.envelope.hidingDoubtfulFields, record.proof?.receipt.hash)
      publicKey = record.proof?.publicKey.pem
      payee = record.proof?.envelope.payee ?? record.payee
      (user, payment) = (record.account.name, record.id)
      device = try store.payments.deviceID(ofPayment: record.id)
      deviceName = try device.flatMap(store.devices.find(id:))?.name
      flags = try hash.map(store.receipts.flags(ofReceipt:)) ?? []
    }

    init(_ record: ReceiptRecord, in store: Store) throws {
      let signed: Envelope = record.envelope
      (id, time, status, reason) = (record.hash, record.received, record.status.rawValue, record.reason)
      (action, amount, currency, payee) = (signed.action, signed.amount, signed.currency, signed.payee)
      (envelope, hash, publicKey) = (signed.hidingDoubtfulFields, record.hash, record.proof?.publicKey.pem)
      (payment, device, flags) = (record.payment, record.device, record.flags)
      user = try record.payment.flatMap(store.payments.find(id:))?.account.name ?? record.claimedAccount
      deviceName = try store.devices.find(id: record.device)?.name
    }
  }

  let database: BackendDatabase

  func payments(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: ["completed", "failed"])
    return try .ok(
      "Payments.",
      database.snapshot { store in
        try store.searches.paymentIDs(matching: search).map { try Self.entry($0, in: store) }
      }
    )
  }

  func receipts(_ call: Call, in scope: AdminScope) throws -> Response {
    let search = try Search(call, in: scope, filters: ["flagged", "held"])
    return try .ok(
      "Receipts.",
      database.snapshot { store in
        try store.searches.receiptHashes(matching: search).map { try Self.entry($0, in: store) }
      })
  }

  func one(_ call: Call, in scope: AdminScope) throws -> Response {
    try .ok("The approval.", database.snapshot { try Self.entry(call.parameter, in: $0) })
  }

  /// What `receipt show` prints.
  func download(_ call: Call, in scope: AdminScope) throws -> Response {
    let receipt: Receipt = try ReceiptAdministration(database).receipt(call.parameter)
    return Response(
      status: 200, json: try JSON.encode(receipt) + "\n".utf8,
      headers: ["Content-Disposition": "attachment; filename=\"receipt-\(receipt.hash.prefix(12)).json\""])
  }

  private static func entry(_ id: String, in store: Store) throws -> Entry {
    if let payment = try store.payments.find(id: id) { return try Entry(payment, in: store) }
    if let receipt = try store.receipts.find(hash: id) { return try Entry(receipt, in: store) }
    throw Refusal(.notFound, "The backend has no payment or offline receipt \(id.quoted).")
  }
}
