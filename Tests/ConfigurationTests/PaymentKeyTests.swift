import Configuration
import Testing

struct PaymentKeyTests {
  private func settings(_ lines: String) throws -> BackendSettings {
    try #require(try load(backend("url = https://a\n\(lines)")).backends.first)
  }

  @Test(arguments: [
    "50 EUR, 900 JPY", "50.00eur,900jpy", "EUR 50 JPY 900", "EUR50,JPY900", "50\u{a0}EUR; 900 JPY",
  ])
  func amountsAreReadAsPeopleWriteThem(text: String) throws {
    #expect(
      try settings("manager_above = \(text)").managerRules.above.map(\.description) == [
        "50.00 EUR", "900 JPY",
      ])
  }

  @Test func zeroMeansEveryPayment() throws {
    #expect(try settings("manager_above = 0 EUR").managerRules.above.map(\.minorUnits) == [0])
  }

  @Test(arguments: [
    ("manager_above = 1,000 EUR", "ambiguous"), ("manager_above = 1 000 EUR", "with their currencies"),
    ("manager_above = ,50 EUR", "ambiguous"), ("manager_above = 50", "with their currencies"),
    ("offline_total = 1.000 EUR", "ambiguous"), ("manager_above = 20.000 JPY", "ambiguous"),
    ("manager_above = 1.5 JPY", "too precise"), ("manager_above = 1 EUR, 2 eur", "twice"),
    ("manager_above = 5 EURO", "ISO 4217"), ("manager_actions = refnd", "\"refund\""),
    ("offline_amount = 0 EUR", "zero"), ("offline = yes", "orders = yes"),
    ("orders = yes\noffline = yes", "offline_amount = 50 EUR"),
    (
      "orders = yes\noffline = yes\noffline_amount = 1 EUR, 1 JPY\noffline_total = 5 EUR",
      "offline_total = 50 JPY"
    ),
  ])
  func aMistakeIsNamed(lines: String, cause: String) {
    let error = #expect(throws: ConfigurationError.self) { try settings(lines) }
    #expect(error?.description.contains(cause) == true, "\(String(describing: error))")
  }

  @Test func anotherDialectHasNoUseForThem() {
    let error = #expect(throws: ConfigurationError.self) {
      try load("[backend a]\ndialect = challenge\nurl = https://a\noffline = no")
    }
    #expect(error?.description.contains("no use") == true)
  }
}
