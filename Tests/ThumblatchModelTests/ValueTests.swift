import TestSupport
import Testing
import ThumblatchModel

@Suite struct MoneyTests {
  @Test(
    arguments: [
      ("12.50", "NGN", 1250, "12.50 NGN"), (" 012.5 ", " eur", 1250, "12.50 EUR"),
      ("840.00", "JPY", 840, "840 JPY"), ("12.5000", "EUR", 1250, "12.50 EUR"),
      ("0.01", "USD", 1, "0.01 USD"),
      ("500", "JPY", 500, "500 JPY"), ("1.005", "KWD", 1005, "1.005 KWD"), ("0.29", "USD", 29, "0.29 USD"),
      ("9999999999999.99", "USD", 999_999_999_999_999, "9999999999999.99 USD"),
    ] as [(String, String, Int64, String)])
  func amountsAreExact(text: String, currency: String, minorUnits: Int64, shown: String) throws {
    let money = try Money(parsing: text, currency: Currency(currency))
    #expect(money.minorUnits == minorUnits && money.description == shown)
  }

  @Test(arguments: [
    "", "0", "0.00", "-1", "+1", "1,50", "1,000.00", "1 000", "1.", ".5", "1.2.3", "1.005", "1e3", "0x10",
    "NaN", "12.5001", "0.0010", "0.0000",
    "١٢", "１２", "$5", "10000000000000.00", String(repeating: "9", count: 400),
  ])
  func nothingIsRoundedOrGuessed(text: String) {
    #expect(failure { _ = try Money(parsing: text, currency: Currency("USD")) } == .invalidRequest)
  }

  @Test(arguments: ["", "EU", "EURO", "XXX", "EUR FJD", "€"]) func unknownCurrency(code: String) {
    #expect(failure { _ = try Currency(code) } == .invalidRequest)
  }

  @Test func aPaymentShowsAllThatIsSignedOrIsRefused() throws {
    func payment(_ fields: [String: String]) throws -> Payment {
      try Payment(id: "1", amount: "5", currency: "eur", payee: "Bo", fields: fields)
    }
    #expect(try payment(["b": "2", "a": "1"]).purpose == "Pay 5.00 EUR to Bo (a: 1, b: 2)")
    #expect(failure { _ = try payment(["a": "1", " a": "2"]) } == .invalidRequest)
    #expect(failure { _ = try payment(["a": String(repeating: "x", count: 500)]) } == .tooLarge)
  }
}

@Suite struct DurationTests {
  @Test(
    arguments: [
      ("0", 0, "0"), ("500ms", 500, "500ms"), ("1.5s", 1500, "1500ms"), (" 5 Minutes ", 300_000, "5m"),
      ("1h 30m", 5_400_000, "90m"), ("24h", 86_400_000, "1d"),
    ] as [(String, Int64, String)])
  func readsAndSpells(text: String, milliseconds: Int64, spelled: String) throws {
    let span = try Duration(parsing: text, as: "time")
    #expect(span == .milliseconds(milliseconds) && span.spelled == spelled)
    #expect(try Duration(parsing: spelled, as: "time") == span)
  }

  @Test(arguments: [
    "", "5", "m", "-5m", "1,5s", "1 5m", "1.2.3s", "1h30", "1e3s", "infs", "5 months", "٥m", "36526d",
    String(repeating: "9", count: 400) + "s",
  ])
  func refusesWhatIsAmbiguous(text: String) {
    #expect(failure { _ = try Duration(parsing: text, as: "time") } == .invalidRequest)
  }
}

@Suite struct TextTests {
  @Test(arguments: [("ana", " ANA "), ("Zoë", "ZOE\u{308}"), ("Weiß", "WEISS"), ("Οδυσσεύς", "ΟΔΥΣΣΕΎΣ")])
  func namesIgnoreCaseAndNormalForm(one: String, other: String) throws {
    #expect(try Set([OperatorName(one), OperatorName(other), OperatorName(one + "e")]).count == 2)
    #expect(try OperatorName(one).description == one)
  }

  @Test func aNameIsPrintableAndBounded() {
    let accepted = ["李雷", "می\u{200C}خواهم", "👩‍🔧", "O'Brien; --", String(repeating: "é", count: 128)]
    let invalid = [
      "", " \t", "a\nb", "a\0", "\u{1B}[2J", "a\u{202E}b", "a\u{200B}b", "a\u{2028}b", "a\u{9B}",
    ]
    let long = [String(repeating: "a", count: 129), "a" + String(repeating: "\u{301}", count: 5000)]
    for (names, code) in [(accepted, nil), (invalid, ErrorCode.invalidRequest), (long, .tooLarge)] {
      for name in names { #expect(failure { _ = try OperatorName(name) } == code, "\(name.quoted)") }
    }
  }

  @Test func quotingDisarmsAndShortens() {
    #expect("a\u{1B}[1m\r\n".quoted == #""a\u{1b}[1m\u{d}\u{a}""#)
    #expect(String(repeating: "x", count: 999).quoted == "\"" + String(repeating: "x", count: 128) + "…\"")
    #expect(["IDEL", "colour"].map { $0.nearest(in: ["prompt", "idle"]) } == ["idle", nil])
  }

  @Test func aPINHasSixCharactersAndIsNeverPrinted() throws {
    let pins = ["12345", "ééééé", "123456\n", String(repeating: "1", count: 129), " 1234 "]
    let codes = pins.map { pin in failure { _ = try Secret(newPIN: pin) } }
    #expect(codes == [.invalidRequest, .invalidRequest, .invalidRequest, .tooLarge, nil])
    var shown = "\(Secret(text: "x")) \([Secret(text: "x")])"
    dump(Secret(text: "x"), to: &shown)
    #expect(!shown.contains("120") && !shown.contains("x"))
  }

  @Test func bytesSurviveTheirEncodings() {
    var chance = SeededGenerator(seed: 1)
    for length in 0..<40 {
      let bytes: Bytes = (0..<length).map { _ in chance.next() }
      #expect(
        [Bytes(hex: bytes.hex), Bytes(base64: bytes.base64), Bytes(base64: bytes.base64URL)].allSatisfy {
          $0 == bytes
        })
    }
    #expect(
      [Bytes(hex: "abc"), Bytes(hex: "zz"), Bytes(base64: "a"), Bytes(base64: "a*bc")].allSatisfy {
        $0 == nil
      })
    #expect(Bytes(framing: ["ab", "c"]) != Bytes(framing: ["a", "bc"]))
  }
}
