extension Duration {
  private static let units: [(suffix: String, milliseconds: Int64)] = [
    ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1),
  ]
  /// A century, which keeps every sum of durations far from overflow.
  private static let longestMilliseconds: Int64 = 36_525 * 86_400_000

  /// Reads "30s", "5m", "1h30m", "1.5s" or "0". Any other bare number is ambiguous and is refused.
  public init(parsing text: String, as what: String) throws(ThumblatchError) {
    let refusal = ThumblatchError(
      .invalidRequest,
      "\(text.quoted) is not a valid \(what). Give a number and a unit (ms, s, m, h or d), such as 30s or 5m."
    )
    var rest: Substring = text.lowercased().trimmed[...]
    guard !rest.isEmpty else { throw refusal }
    var total: Double = 0
    if rest == "0" { rest = "" }
    while !rest.isEmpty {
      let digits: Substring = rest.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
      rest = rest.dropFirst(digits.count).drop(while: \.isWhitespace)
      let word: Substring = rest.prefix(while: \.isLetter)
      rest = rest.dropFirst(word.count).drop(while: \.isWhitespace)
      guard let number = Double(digits), let unit = Self.unit(named: word) else { throw refusal }
      total += number * Double(unit)
    }
    guard total <= Double(Self.longestMilliseconds) else {
      throw ThumblatchError(.invalidRequest, "The \(what) \(text.quoted) is longer than a century.")
    }
    self = .milliseconds(Int64(total.rounded()))
  }

  private static func unit(named word: Substring) -> Int64? {
    let suffix: Substring =
      switch word {
      case "sec", "secs", "second", "seconds", "min", "mins", "minute", "minutes", "hr", "hrs", "hour",
        "hours", "day", "days":
        word.prefix(1)
      default: word
      }
    return units.first { $0.suffix == suffix }?.milliseconds
  }

  /// The shortest exact spelling that `init(parsing:as:)` reads back.
  public var spelled: String {
    let total: Int64 = wholeMilliseconds
    guard total != 0, let unit = Self.units.first(where: { total.isMultiple(of: $0.milliseconds) }) else {
      return "0"
    }
    return "\(total / unit.milliseconds)\(unit.suffix)"
  }

  public var wholeMilliseconds: Int64 {
    components.seconds * 1000 + components.attoseconds / 1_000_000_000_000_000
  }

  public var secondsRoundedUp: Int {
    Int(clamping: components.seconds + (components.attoseconds > 0 ? 1 : 0))
  }
}
