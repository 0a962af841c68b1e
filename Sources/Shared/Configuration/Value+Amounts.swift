import ThumblatchModel

extension Value {
  /// A list such as `50 EUR, 20000 NGN`. Empty for `none`.
  func amounts(allowsZero: Bool) throws -> [Money] {
    guard text.lowercased() != "none" else { return [] }
    // Runs of letters, and of anything else. A comma before a digit stays in its number, to be refused as
    // ambiguous, unless it follows a letter.
    var parts: [String] = []
    var last: Character = " "
    for (character, next) in zip(text, text.dropFirst() + " ") {
      let separates: Bool =
        character.isWhitespace || character == ";" || (character == "," && (last.isLetter || !next.isNumber))
      let continues: Bool = last != " " && last.isLetter == character.isLetter
      if !separates { parts.append((continues ? parts.popLast() ?? "" : "") + [character]) }
      last = separates ? " " : character
    }
    var amounts: [Money] = []
    for start in stride(from: 0, to: parts.count, by: 2) {
      let pair: ArraySlice<String> = parts[start...].prefix(2)
      guard let code = pair.first(where: { $0.first?.isLetter == true }),
        let number = pair.first(where: { $0.first?.isLetter == false })
      else {
        throw refusal("cannot be \(text.quoted). Give amounts with their currencies, such as 50.00 EUR.")
      }
      let currency = try Currency(code)
      guard amounts[currency] == nil else { throw refusal("names \(currency) twice.") }
      let isZero: Bool = allowsZero && Double(number) == 0
      amounts.append(
        isZero ? Money(minorUnits: 0, currency: currency) : try Money(typed: number, currency: currency))
    }
    return amounts
  }
}
