import BackendWire
import Cryptography
import ThumblatchModel

/// A payment in the file that a reset leaves.
private struct SavedPayment: Encodable {
  let version: Int = 1
  let id: String
  let state: String
  let amount: String
  let currency: String
  let payee: String
  let fields: [String: String]
  let backend: String
  let idempotencyKey: String
  let approvals: [SignedApproval]
  let action: PaymentAction
  let receipt: String?

  init(_ entry: OutboxEntry) {
    let (record, payment) = (entry.record, entry.record.payment)
    (id, amount, currency, payee, fields) = (
      payment.id, payment.money.decimal, payment.money.currency.code, payment.payee, payment.fields
    )
    (backend, idempotencyKey, approvals) = (record.backend, record.idempotencyKey, record.approvals)
    (state, action, receipt) = (entry.state.word, payment.action, record.receiptText)
  }
}

extension Catalog {
  /// A payment's line in that file. It is encrypted if the payment's server has given this device a key.
  func savedLine(for entry: OutboxEntry) throws -> Bytes {
    let line: Bytes = try JSON.encode(SavedPayment(entry), keys: .snakeCase)
    guard let key = receiptKey(for: entry.record) else { return line + "\n".utf8 }
    return try JSON.encode(SealedLine(line, for: entry.record.backend, key: key)) + "\n".utf8
  }

  private func receiptKey(for record: PaymentRecord) -> PublicKey? {
    // A queued payment names its backend by the key, and follows it to a new address.
    let named: String? = outbox.queue.entries.first { $0.payment == outbox.lookup(record.payment.id) }?
      .backend
    return outbox.offline.keys.values.first { $0.key.receiptKeyName == named }?.key
      ?? outbox.offeredKeys?[record.payer.url] ?? outbox.receiptKey(of: record.backend, at: record.payer.url)
  }
}
