import BackendWire

/// A member whose odd type must not spoil the rest of a reply, such as a receipt or a rotated token.
struct Lenient<Value: Decodable>: Decodable {
  /// Nil if the member has another type.
  let value: Value?

  init(from decoder: any Decoder) { value = try? Value(from: decoder) }
}

extension Lenient: Sendable where Value: Sendable {}

/// A member that some servers write as a string and others as a number.
struct StringOrNumber: Decodable {
  /// Nil if it is neither.
  let text: String?

  init(from decoder: any Decoder) {
    text = (try? String(from: decoder)) ?? (try? ExactNumber(from: decoder))?.description
  }
}
