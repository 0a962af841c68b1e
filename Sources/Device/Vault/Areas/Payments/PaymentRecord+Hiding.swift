import Cryptography
import ThumblatchModel

/// The outbox never holds a sensitive value. Whoever sends the payment, or sends it again, has it from the app.
extension PaymentRecord {
  /// The fields that any try has named as sensitive.
  public var hiddenFields: Set<String> { hidden?.names ?? [] }

  /// Throws if the id is being used again for anything but the same payment.
  public func checkSame(_ other: Payment, backend: String, user: UInt32) throws(ThumblatchError) {
    let isSame: Bool =
      hidden.map { payment == other.hiding($0.names) && $0.digest == digest(of: other) } ?? (payment == other)
    guard isSame, self.backend == backend, self.user == user else { throw other.idIsTaken }
  }

  /// Drops the values of these fields. `whole` is the payment as the app gave it.
  mutating func hide(_ sensitive: Set<String>, of whole: Payment) {
    guard !sensitive.isSubset(of: hiddenFields) else { return }
    hidden = Hidden(names: sensitive.union(hiddenFields), digest: digest(of: whole))
    payment = whole.hiding(hiddenFields)
    // An earlier try has signed them in the clear.
    approvals = []
  }

  private func digest(of payment: Payment) -> String {
    let fields: [String] = payment.fields.sorted { $0.key < $1.key }.flatMap { [$0.key, $0.value] }
    return sha256(Bytes(framing: ["thumblatch/v1/hidden-fields", idempotencyKey] + fields)).hex
  }
}
