import BackendWire

/// Offline receipts, managers' keys and refunds.
extension Operation {
  private static let key: Shape = Shape.text.meaning("An uncompressed point on P-256, in base64.")
  private static let unpaid: Shape = Shape.object(["status": .word(["failed", "pending"]), "message": .text])
    .meaning("It was declined before the ledger, or is held for the administrator.")

  static let receiptKey: Operation = Operation(
    "Get the key that offline receipts name and encrypt to.", token: .device,
    gives: .object(["publicKey": key]))
  static let uploadReceipt: Operation = Operation(
    "Settle an offline receipt, once.", token: .device,
    takes: .object([
      "format": .word([Receipt.formatName]), "v": .count(upTo: Receipt.version), "credential": .binary,
      "key": key, "client": .binary, "authenticator": .binary, "signature": .binary,
    ]), gives: Shape.anyObject.with("anyOf", .array([outcome.json, unpaid.json])))
  static let registerManager: Operation = Operation(
    "Register a manager's key under the device.", token: .device,
    takes: .object(["name": .text, "publicKey": key]))
  static let refund: Operation = Operation(
    "Give back all or part of a top-up, once for each key.", token: .access,
    headers: ["Idempotency-Key": .name(upTo: 128)],
    takes: Shape.object([
      "amount": .number, "recipientPhone": .text, "refundOf": .text, "verificationToken": .text,
    ]).meaning("Each of the envelope's fields is a further member."), gives: outcome)
}
