extension StringProtocol {
  public var trimmed: String {
    guard let first = firstIndex(where: { !$0.isWhitespace }),
      let last = lastIndex(where: { !$0.isWhitespace })
    else { return "" }
    return String(self[first...last])
  }

  /// The text with anything that could steer a terminal or forge a log line spelled out as `\u{…}`.
  public var printable: String {
    unicodeScalars.reduce(into: "") { text, scalar in
      text += scalar.isPrintable ? String(scalar) : "\\u{\(String(scalar.value, radix: 16))}"
    }
  }

  /// Somebody's input, made safe and short enough to stand in a message.
  public var quoted: String {
    let head = String(String.UnicodeScalarView(unicodeScalars.prefix(Limits.nameCharacters)))
    return "\"\(head.printable)\(head.utf8.count < utf8.count ? "…" : "")\""
  }

  /// The candidate that this text most likely misspells, if any is close.
  public func nearest(in candidates: some Sequence<String>) -> String? {
    let typed: Bytes = Array(lowercased().utf8.prefix(Limits.nameCharacters))
    let scored = candidates.map { (word: $0, distance: editDistance(typed, Array($0.lowercased().utf8))) }
    guard let best = scored.min(by: { $0.distance < $1.distance }) else { return nil }
    return best.distance <= Swift.max(2, typed.count / 2) ? best.word : nil
  }

  /// Checks text that will be shown to a person: present, printable and at most `limit` characters.
  public func checked(as what: String, limit: Int) throws(ThumblatchError) -> String {
    // One character can hold any number of combining marks, so the bytes are bounded too.
    guard utf8.count <= limit * 16, count <= limit else {
      throw ThumblatchError(.tooLarge, "The \(what) is longer than the limit of \(limit) characters.")
    }
    let text: String = trimmed
    guard !text.isEmpty else { throw ThumblatchError(.invalidRequest, "The \(what) is empty.") }
    guard text.unicodeScalars.allSatisfy(\.isPrintable) else {
      throw ThumblatchError(
        .invalidRequest, "The \(what) \(text.quoted) holds a character that cannot be shown.")
    }
    return text
  }

  /// Checks a name that programs compare, and that a person must be able to read without doubt.
  public func checkedAsWord(_ what: String) throws(ThumblatchError) -> String {
    let word: String = try checked(as: what, limit: 64)
    guard word.first?.isLetter == true,
      word.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "._-".contains($0)) })
    else {
      throw ThumblatchError(
        .invalidRequest,
        "The \(what) \(word.quoted) must begin with a letter, and have only A to Z, digits, \".\", \"_\" and \"-\"."
      )
    }
    return word
  }
}

extension Unicode.Scalar {
  fileprivate var isPrintable: Bool {
    switch properties.generalCategory {
    case .control, .lineSeparator, .paragraphSeparator, .surrogate: false
    // Persian, Indic scripts and emoji need the two joiners. The other format characters hide or reorder text.
    case .format: properties.isJoinControl
    default: true
    }
  }
}

private func editDistance(_ left: Bytes, _ right: Bytes) -> Int {
  var row: [Int] = Array(0...right.count)
  for (i, a) in left.enumerated() {
    var diagonal: Int = row[0]
    row[0] = i + 1
    for (j, b) in right.enumerated() {
      (diagonal, row[j + 1]) = (row[j + 1], min(diagonal + (a == b ? 0 : 1), row[j] + 1, row[j + 1] + 1))
    }
  }
  return row[right.count]
}
