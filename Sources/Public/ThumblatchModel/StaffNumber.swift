/// The number by which an employer knows someone. It may hold letters too.
///
/// Letter case and leading zeros do not count, since spreadsheets drop zeros and badge scanners add them.
public struct StaffNumber: Hashable, Codable, Sendable, CustomStringConvertible {
  private static let longest: Int = 32

  public let description: String
  private let folded: String

  public init(_ given: String) throws(ThumblatchError) {
    let text: String = try given.checked(as: "staff number", limit: Self.longest)
    guard text.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "-_/".contains($0)) }),
      text.contains(where: \.isNumber)
    else {
      throw ThumblatchError(
        .invalidRequest,
        "The staff number \(text.quoted) must have a digit, and besides digits only A to Z, -, _ or /.")
    }
    self.init(unchecked: text)
  }

  private init(unchecked text: String) {
    description = text
    folded = String(text.lowercased().drop { $0 == "0" })
  }

  public static func == (left: Self, right: Self) -> Bool { left.folded == right.folded }
  public func hash(into hasher: inout Hasher) { hasher.combine(folded) }

  public init(from decoder: any Decoder) throws { self.init(unchecked: try String(from: decoder)) }
  public func encode(to encoder: any Encoder) throws { try description.encode(to: encoder) }
}

extension OperatorName {
  /// What a device calls someone whose name another operator has, such as `Ana Silva (1042)`.
  public func with(_ number: StaffNumber) -> OperatorName {
    let suffix: String = " (\(number))"
    return (try? OperatorName(description.prefix(Limits.nameCharacters - suffix.count) + suffix)) ?? self
  }
}
