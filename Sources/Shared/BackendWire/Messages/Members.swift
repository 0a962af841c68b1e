import FoundationEssentials
import ThumblatchModel

/// A binary member. It is written as unpadded base64url, and read in either alphabet, padded or not.
public struct Base64URL: Codable, Hashable, Sendable {
  public let bytes: Bytes

  public init(_ bytes: Bytes) { self.bytes = bytes }

  public init(from decoder: any Decoder) throws {
    guard let bytes = Bytes(base64: try String(from: decoder)) else {
      throw DecodingError.dataCorrupted(.init(codingPath: decoder.codingPath, debugDescription: "not base64"))
    }
    self.bytes = bytes
  }

  public func encode(to encoder: any Encoder) throws { try bytes.base64URL.encode(to: encoder) }
}

/// A password or token: a plain string in JSON, and never printed.
public struct SecretText: Codable, Equatable, Sendable {
  public let secret: Secret

  public init(_ secret: Secret) { self.secret = secret }
  public init(from decoder: any Decoder) throws { secret = Secret(text: try String(from: decoder)) }
  public func encode(to encoder: any Encoder) throws { try secret.text.encode(to: encoder) }
}

/// An amount in major units as a JSON number, which never passes through a binary float.
public struct ExactNumber: Codable, Equatable, Sendable, CustomStringConvertible {
  private let value: Decimal

  public init(_ money: Money) {
    value = Decimal(
      sign: money.minorUnits < 0 ? .minus : .plus, exponent: -money.currency.decimals,
      significand: Decimal(money.minorUnits.magnitude))
  }

  public init(from decoder: any Decoder) throws {
    value = try decoder.singleValueContainer().decode(Decimal.self)
  }

  public func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(value)
  }

  /// Plain digits with no exponent and no trailing zeros, such as "12.5".
  public var description: String { value.description }

  public static func == (left: Self, right: Self) -> Bool { left.description == right.description }
}
