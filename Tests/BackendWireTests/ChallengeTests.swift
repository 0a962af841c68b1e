import BackendWire
import Cryptography
import TestSupport
import Testing
import ThumblatchModel

@Suite struct ChallengeTests {
  let binding =
    #"{ "confirmationId":"c1", "actionType":"refund", "actionPayload":{"amount":12.5}, "expiresAt":"soon" }"#

  func refusal(
    _ challenge: String, _ purpose: CheckedChallenge.Purpose, form: SignedForm = .utf8, strict: Bool = false
  ) -> ErrorCode? {
    failure { _ = try CheckedChallenge(challenge, for: purpose, form: form, requiresBinding: strict) }
  }

  @Test(arguments: [
    (SignedForm.utf8, "59574a6a"), (.base64, "616263"),
    (.utf8SHA256, "35d95694d3f160215db293c7899daa5907837838fb4b8119ed713e32446c1266"),
  ])
  func eachFormSignsItsOwnBytes(form: SignedForm, hex: String) throws {
    #expect(try CheckedChallenge("YWJj", for: .login, form: form, requiresBinding: false).message.hex == hex)
    #expect(refusal("YWJj", .login, form: form, strict: true) == .invalidChallenge)
    #expect(refusal("", .login, form: form) == .invalidChallenge)
    #expect(refusal(String(repeating: "A", count: 1400), .login, form: form) == .invalidChallenge)
  }

  @Test(arguments: SignedForm.allCases, [false, true])
  func aBoundChallengeServesOnlyItsPurpose(form: SignedForm, strict: Bool) {
    let texts = [BoundChallenge.register(), BoundChallenge.login(), BoundChallenge.confirm(binding: binding)]
    let purposes: [CheckedChallenge.Purpose] = [.register, .login, .confirm(id: "c1", binding: binding)]
    for (made, text) in texts.enumerated() {
      for (used, purpose) in purposes.enumerated() {
        let code = refusal(form.challenge(for: text), purpose, form: form, strict: strict)
        #expect(code == (made == used ? nil : .invalidChallenge))
      }
    }
  }

  @Test func aConfirmationShowsOnlyWhatItsHashCovers() throws {
    let challenge = BoundChallenge.confirm(binding: binding)
    let checked = try CheckedChallenge(
      challenge, for: .confirm(id: "c1", binding: binding), form: .utf8, requiresBinding: true)
    #expect(checked.binding?.actionType == "refund")
    #expect(try checked.binding?.actionPayload["amount"]?.text() == "12.5")
    for (id, text) in [
      ("c1", nil), ("c1", binding + " "), ("c1", binding.replacing("12.5", with: "125")), ("c2", binding),
    ] {
      #expect(refusal(challenge, .confirm(id: id, binding: text)) == .invalidChallenge)
    }
    #expect(
      refusal(BoundChallenge.confirm(binding: "{}"), .confirm(id: "c1", binding: "{}")) == .invalidChallenge)
    let opaque = try CheckedChallenge(
      "opaque", for: .confirm(id: "c1", binding: binding), form: .utf8, requiresBinding: false)
    #expect(opaque.binding == nil)
  }

  @Test func aDamagedBoundChallengeDoesNotPassAsOpaque() {
    let good = BoundChallenge.login()
    for text in [
      "tl1.", "tl1.login", "tl1.login.", "tl1.\u{301}confirm.x", String(good.dropLast(4)), good + ".x",
    ] {
      #expect(refusal(text, .login) == .invalidChallenge)
    }
    #expect(refusal(good, .login, form: .base64) == .invalidChallenge)
  }

  @Test func anyJSONComesBackAsItWent() throws {
    let text =
      #"{"a":[1,0,-0.1,true,false,null,"1","true"],"b":{"c":[],"d":{}},"e":12345678901234567890.123}"#
    #expect(try JSONValue(JSONText(Bytes(text.utf8))).text() == text)
  }

  @Test(arguments: [
    (#" { "a" : [ 1 , { } ] , "\\" : "\",:]" } "#, #"{"\\":"\",:]","a":[1,{}]}"#), ("12.50", "12.5"),
    ("1.2E+3", "1200"), ("-5e-3", "-0.005"), ("0.00", "0"), (#"{"a":1,"a":1}"#, nil),
    (#"[{"a":1,"\u0061":2}]"#, nil), (#"{"K":1,"\u212a":2}"#, nil), (#"{"\u00e9":1,"e\u0301":2}"#, nil),
    (String(repeating: "1", count: 60), nil), ("0." + String(repeating: "3", count: 45), nil), ("1e400", nil),
    ("1e-200", nil), ("1e99999999999999999999", nil), ("01", nil), ("-", nil), ("[1", nil), ("", nil),
  ])
  func whatWouldBeShownAlteredIsRefused(text: String, shown: String?) {
    #expect((try? JSONValue(JSONText(Bytes(text.utf8))).text()) == shown)
  }
}
