import ThumblatchModel

/// A `webauthn` backend's keys for managers' approvals and offline payments.
extension Keys {
  static var payments: [Key<BackendSettings>] {
    [
      Key("manager_above", \.managerRules.above) { try $0.amounts(allowsZero: true) },
      Key("manager_actions", \.managerRules.actions) { try Set($0.list { try $0.keyword() }) },
      Key("manager_distinct", \.managerRules.mustBeAnother) { try $0.flag() },
      Key("offline", \.offline.isOn) { try $0.flag() },
      Key("offline_amount", \.offline.amount) { try $0.amounts(allowsZero: false) },
      Key("offline_total", \.offline.total) { try $0.amounts(allowsZero: false) },
      Key("offline_count", \.offline.count) { try $0.count(in: 1...1000) },
      Key("offline_age", \.offline.age) { try $0.wait(atMost: .seconds(90 * 86_400)) },
      Key("offline_reboot", \.offline.rebootAge) {
        $0.text.lowercased() == "none" ? nil : try $0.wait(atMost: .seconds(90 * 86_400))
      },
      Key("clock_battery", \.offline.hasClockBattery) { try $0.flag() },
    ]
  }
}

extension BackendDraft {
  func checkPaymentKeys() throws(ConfigurationError) {
    for key in Keys.payments.map(\.name) where settings.dialect != .webauthn {
      if let place = places[key] { throw uselessKey(key, at: place) }
    }
    guard settings.offline.isOn, let place = places["offline"] else { return }
    guard settings.orders else {
      throw place.error("offline needs \"orders = yes\": only thumblatch-backend settles offline payments.")
    }
    let (amount, total): ([Money], [Money]) = (settings.offline.amount, settings.offline.total)
    for (key, own, other) in [("offline_amount", amount, total), ("offline_total", total, amount)] {
      let lacking: Currency? = other.map(\.currency).first { own[$0] == nil }
      guard own.isEmpty || lacking != nil else { continue }
      throw (places[key] ?? place).error(
        "offline needs a limit for each currency, such as \"\(key) = 50 \(lacking?.code ?? "EUR")\".")
    }
  }
}

extension Value {
  /// A list such as `50 EUR, 20000 NGN`. Empty for `none`.
  fileprivate func amounts(allowsZero: Bool) throws -> [Money] {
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
        isZero ? Money(minorUnits: 0, currency: currency) : try Money(parsing: number, currency: currency))
    }
    return amounts
  }
}
