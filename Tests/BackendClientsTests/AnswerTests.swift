import Gatekeeper
import HTTP
import Testing
import ThumblatchModel

@testable import BackendClients

private func answer(_ status: Int, _ body: String, headers: [String: String] = [:]) -> Answer {
  Answer(
    HTTPResponse(status: status, headers: headers, body: Bytes(body.utf8)), hiding: [Secret(text: "hunter2")])
}

private func kind(_ delivery: Delivery) -> String { String("\(delivery)".prefix { $0 != "(" }) }

struct AnswerTests {
  static let refused = #"{"success":false,"message":"No"}"#

  /// The status, the body, and the outcome of a first attempt and of a resend.
  static let payments: [(Int, String, String, String)] = [
    (200, #"{"success":true,"data":{"status":"completed"}}"#, "approved", "approved"),
    (201, #"{"id":7}"#, "approved", "approved"),
    (200, #"{"data":{"status":"completed","balance":{},"id":[]},"message":[]}"#, "approved", "approved"),
    (200, refused, "declined", "unknown"),
    (200, #"{"success":true,"data":{"success":false,"id":7}}"#, "declined", "unknown"),
    (200, #"{"data":{"success":false,"status":"completed"}}"#, "unknown", "unknown"),
    (200, #"{"data":{"success":"false","id":7}}"#, "unknown", "unknown"),
    (200, #"{"data":{"id":7,"status":"failed"}}"#, "declined", "declined"),
    (200, #"{"data":{"id":7,"status":"Cancelled"}}"#, "declined", "declined"),
    (200, #"{"data":{"id":7,"status":"reversed"}}"#, "declined", "declined"),
    (200, #"{"data":{"id":7,"status":"pending"}}"#, "unknown", "unknown"),
    (200, #"{"data":{"id":7,"status":"retry"}}"#, "unknown", "unknown"),
    (200, #"{"data":{"id":7,"status":"held"}}"#, "unknown", "unknown"),
    (200, #"{"data":{"id":7,"status":false}}"#, "unknown", "unknown"),
    (200, #"{"success":false,"data":{"status":"pending"}}"#, "unknown", "unknown"),
    (200, #"{"success":false,"data":{"status":"completed"}}"#, "unknown", "unknown"),
    (200, #"{"success":"false","data":{"id":7}}"#, "unknown", "unknown"),
    (200, #"{"success":true}"#, "unknown", "unknown"),
    (200, #"{"data":{"status":"completed""#, "unknown", "unknown"),
    (200, "<html>", "unknown", "unknown"),
    (202, #"{"id":7}"#, "unknown", "unknown"),
    (204, "", "unknown", "unknown"),
    (303, refused, "unknown", "unknown"),
    (400, #"{"success":false,"data":{"status":"pending"}}"#, "unknown", "unknown"),
    (401, refused, "unauthorized", "unauthorized"),
    (400, refused, "declined", "unknown"),
    (402, refused, "declined", "unknown"),
    (402, #"{"success":false,"data":{"status":"failed"}}"#, "declined", "declined"),
    (423, refused, "declined", "unknown"),
    (403, "<html>", "unknown", "unknown"),
    (403, "Insufficient funds", "declined", "unknown"),
    (404, refused, "declined", "unknown"),
    (408, refused, "unknown", "unknown"),
    (409, refused, "unknown", "unknown"),
    (422, refused, "declined", "unknown"),
    (429, refused, "declined", "unknown"),
    (500, #"{"success":false,"data":{"status":"failed"}}"#, "unknown", "unknown"),
  ]

  @Test(arguments: payments)
  func aPaymentIsSettledOnlyByAClearAnswer(status: Int, body: String, first: String, resent: String) {
    #expect(kind(answer(status, body).delivery(isResend: false)) == first)
    #expect(kind(answer(status, body).delivery(isResend: true)) == resent)
  }

  @Test(arguments: [
    (#"{"data":{"status":"completed"}}"#, "approved"), (#"{"data":{"status":"failed"}}"#, "declined"),
    (#"{"data":{"status":"pending"}}"#, "unknown"), (#"{"data":{"id":7}}"#, "unknown"), (refused, "unknown"),
  ])
  func aLookUpGoesByThePaymentsStatus(body: String, expected: String) throws {
    #expect(kind(try answer(200, body).recordedDelivery()) == expected)
  }

  @Test(arguments: [
    ("90071992547409931.07", "90071992547409931.07"), (#""-12.50""#, "-12.50"), ("1e3", "1000"),
    (#""1,000""#, nil), ("1e999999", nil),
  ])
  func aBalanceIsExactOrAbsent(json: String, expected: String?) {
    #expect(
      answer(200, #"{"transactionId":"t","balance":\#(json)}"#).delivery(isResend: false)
        == .approved(PaymentReceipt(transactionID: "t", balance: expected)))
  }

  @Test func theServersWordsAreMadeSafe() {
    func shown(_ message: String) -> String? { answer(400, #"{"message":"\#(message)"}"#).message }
    #expect(shown(#"a\n\u001b[2Jb"#) == #"a \u{1b}[2Jb"#)
    #expect(shown("hunter2 is wrong") == nil)
    #expect(shown("try \(String(repeating: "x", count: 40)) next") == "try … next")
    #expect(shown(String(repeating: "word ", count: 100))?.count == 201)
  }

  @Test(arguments: [
    ("7", 7), ("Thu, 01 Jan 2015 00:01:30 GMT", 90), ("9223372036854775807", 86_400), ("soon", nil),
  ])
  func retryAfterCountsFromTheServersClock(header: String, seconds: Int?) {
    let headers = ["retry-after": header, "date": "Thu, 01 Jan 2015 00:00:00 GMT"]
    #expect(answer(503, "", headers: headers).serverError.retryAfter == seconds)
  }

  @Test func aTokenOfUnknownLifetimeIsHandedOutForAMinute() {
    func freshFor(_ lifetime: Duration?) -> Duration {
      Tokens(access: Secret(text: "a"), refresh: Secret(text: "r"), lifetime: lifetime).freshFor
    }
    #expect([nil, .seconds(900), .seconds(10)].map(freshFor) == [.seconds(60), .seconds(870), .seconds(5)])
  }

  @Test func aLifetimeComesFromTheServerAlone() {
    func lifetime(_ claims: String, expiresIn: Double? = nil, date: Int64? = nil) -> Duration? {
      Tokens.lifetime(
        of: Secret(text: "e30.\(Bytes(claims.utf8).base64URL).c2ln"), expiresIn: expiresIn, serverTime: date)
    }
    #expect(lifetime(#"{"iat":100,"exp":400}"#, expiresIn: 60) == .seconds(60))
    #expect(lifetime(#"{"iat":100,"exp":400}"#, date: 150) == .seconds(300))
    #expect(lifetime(#"{"exp":400}"#, date: 150) == .seconds(250))
    #expect(lifetime(#"{"exp":400}"#) == nil)
    #expect(lifetime(#"{"iat":-1e308,"exp":1e308}"#) == .seconds(366 * 86_400))
    #expect(lifetime("{}", expiresIn: .nan) == nil)
  }
}
