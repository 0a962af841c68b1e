import FoundationEssentials
import TestSupport
import Testing
import ThumblatchModel

private struct Sample: Decodable {
  var someText: String?
  var whole: Int?
  var small: UInt8?
  var real: Double?
  var flag: Bool?
  var data: Data?
  var role: Role?
  var list: [Int64?]?
  var map: [String: String]?
}

private func refusal(_ bytes: some Sequence<UInt8>) -> JSONError? {
  do {
    _ = try JSON.decode(Sample.self, from: Bytes(bytes), keys: .snakeCase)
    return nil
  } catch {
    return error
  }
}

@Suite struct JSONTests {
  @Test func anErrorNamesTheMemberAndNotItsValue() {
    #expect(refusal(#"{"some_text":7}"#.utf8) == .member("some_text", problem: "has the wrong type"))
    #expect(refusal(#"{"role":"hunter2"}"#.utf8) == .member("role", problem: "has an invalid value"))
    #expect(refusal([0x22, 0xC0, 0x80, 0x22]) == .malformed("is not UTF-8"))
  }

  @Test func nestingIsBoundedAndBracketsInStringsDoNotCount() {
    func nested(_ depth: Int) -> String {
      #"{"some_text":"]]]\"]\\","x":"# + String(repeating: "[", count: depth - 1)
        + String(repeating: "]", count: depth - 1) + "}"
    }
    #expect([refusal(nested(32).utf8), refusal(nested(33).utf8)] == [nil, .tooDeep])
  }

  @Test(arguments: [
    "-", "+1", "01", "-01", ".5", "1e", "1e+", "--1", "0x1", "NaN", "Infinity", "-Infinity", "1e999",
    "-1e999",
    "1e99999999999999999999", "1.2.3", "1-", String(repeating: "9", count: 400),
  ])
  func anOddNumberIsRefused(number: String) {
    for member in ["whole", "small", "real"] { #expect(refusal(#"{"\#(member)":\#(number)}"#.utf8) != nil) }
  }

  @Test(arguments: [
    "1.5", "9223372036854775808", "-9223372036854775809", "9.223372036854775808e18", "1e19", "1e-5",
  ])
  func aWholeNumberIsNeverRoundedOrWrapped(number: String) {
    #expect(refusal(#"{"whole":\#(number)}"#.utf8) != nil)
  }

  @Test(arguments: [
    #"\ud800"#, #"\udc00"#, #"\ud800A"#, #"\ud800\u0041"#, #"\ud800\"#, #"\u12"#, #"\uzzzz"#, #"\x"#, "\t",
  ])
  func aBadEscapeIsRefused(text: String) {
    for form in [#"{"some_text":"\#(text)"}"#, #"{"\#(text)":1}"#, #"{"map":{"\#(text)":""}}"#] {
      #expect(refusal(form.utf8) != nil, "\(form)")
    }
  }

  @Test func mangledTextNeverTraps() {
    let members = [
      #""some_text":"a\u00e9\ud83d\ude00\n""#, #""whole":-12e3"#, #""whole":9007199254740993.0"#,
      #""small":2.0"#,
      #""real":-0.5E-2"#, #""flag":true"#, #""data":"AA==""#, #""list":[1,null,10e17]"#,
      #""map":{"_\u005f_":""}"#,
      #""_":{"a":[false]}"#,
    ]
    let pieces =
      #"\ " { } [ ] : , - . e E + 0 9 _ = \u \ud800 \u0000 null é e-400 e127 99999999999999999999"#
      .split(separator: " ").map { Bytes($0.utf8) } + [[], [0x20], [0xEF, 0xBB, 0xBF]]
    var chance = SeededGenerator(seed: 1)
    var accepted = 0
    for _ in 0..<30_000 {
      var text = Bytes("{\(chance.pick(members))}".utf8)
      for _ in 0..<chance.pick([1, 2, 3]) {
        let start = Int.random(in: 0...text.count, using: &chance)
        text.replaceSubrange(
          start..<min(text.count, start + chance.pick([0, 0, 1, 2, 99])), with: chance.pick(pieces))
      }
      if refusal(text) == nil { accepted += 1 }
    }
    #expect((1000..<29_000).contains(accepted))
  }
}
