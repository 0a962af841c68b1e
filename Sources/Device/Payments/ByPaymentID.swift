import ThumblatchModel

/// Values by a payment's id, compared byte for byte as the outbox does. As a `String`, two Unicode spellings
/// of an id would be one key.
struct ByPaymentID<Value> {
  private var values: [Bytes: Value] = [:]

  subscript(id: String) -> Value? {
    get { values[Bytes(id.utf8)] }
    set { values[Bytes(id.utf8)] = newValue }
  }

  mutating func removeAll(where isGone: (Value) -> Bool = { _ in true }) {
    values = values.filter { !isGone($0.value) }
  }
}
