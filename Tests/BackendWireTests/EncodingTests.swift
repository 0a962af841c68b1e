import BackendWire
import TestSupport
import Testing
import ThumblatchModel

@Suite struct CBORTests {
  @Test(arguments: [
    ("17", CBOR.integer(23)), ("1818", .integer(24)), ("1903e8", .integer(1000)),
    ("1a000f4240", .integer(1_000_000)),
    ("3b7fffffffffffffff", .integer(.min)), ("3863", .integer(-100)), ("4401020304", .bytes([1, 2, 3, 4])),
    ("62c3bc", .text("ü")), ("83f4f5f6", .array([.bool(false), .bool(true), .null])),
    ("a30100616200626161f6", .map([.text("aa"): .null, .text("b"): .integer(0), .integer(1): .integer(0)])),
  ])
  func valuesRoundTrip(hex: String, value: CBOR) throws {
    #expect(value.encoded.hex == hex)
    #expect(try CBOR(parsing: value.encoded, as: "value") == value)
    for length in value.encoded.indices {
      #expect(throws: WebAuthnError.self) {
        try CBOR(parsing: Bytes(value.encoded.prefix(length)), as: "value")
      }
    }
  }

  @Test(arguments: [
    "0000", "1817", "190018", "1c", "1bffffffffffffffff", "5b7fffffffffffffff", "9b7fffffffffffffff",
    "bb7fffffffffffffff", "9fff", "61ff", "a201000100", "c000", "f90000", "f7", "81818181818181818100",
  ])
  func oddInputIsRefused(hex: String) throws {
    let bytes = try #require(Bytes(hex: hex))
    #expect(throws: WebAuthnError.self) { try CBOR(parsing: bytes, as: "value") }
  }
}

@Suite struct MessageTests {
  func text(_ value: some Encodable) throws -> String {
    String(decoding: try JSON.encode(value), as: UTF8.self)
  }

  @Test(arguments: ["+/8=", "+/8", "-_8=", "-_8"]) func binaryMembersAreReadInEitherAlphabet(written: String)
    throws
  {
    #expect(try text(JSON.decode([Base64URL].self, from: Bytes("[\"\(written)\"]".utf8))) == #"["-_8"]"#)
  }

  @Test(arguments: [
    ("0.10", "EUR", "0.1"), ("500.00", "NGN", "500"), ("9999999999999.99", "USD", "9999999999999.99"),
    ("0.001", "KWD", "0.001"), ("100000000000000", "JPY", "100000000000000"),
  ])
  func aTopUpCarriesItsAmountExactly(amount: String, currency: String, written: String) throws {
    var signed = envelope
    (signed.amount, signed.currency, signed.payee) = (amount, currency, "0801")
    let request = try TopUpRequest(signed, verificationToken: Secret(text: "t"))
    #expect(
      try text(request)
        == #"{"amount":\#(written),"productCode":"AIRTIME","recipientPhone":"0801","verificationToken":"t"}"#)
    #expect(try JSON.decode(from: JSON.encode(request)) == request)
  }

  @Test(arguments: ["amount", "pin", "verificationToken", "recipientPhone"])
  func aFieldCannotReplaceAMember(name: String) {
    var signed = envelope
    signed.fields[name] = "1"
    #expect(failure { _ = try TopUpRequest(signed, verificationToken: nil) } == .invalidRequest)
  }

  @Test func passwordsAreSentAndNeverPrinted() throws {
    let request = LoginRequest(email: "ana", password: SecretText(Secret(text: "hunter2")))
    #expect(try text(request) == #"{"email":"ana","password":"hunter2"}"#)
    #expect(!String(reflecting: request).contains("hunter2"))
  }
}
