import Arguments
import Testing
import ThumblatchModel

private let shop = Program(
  "shop", "Runs a shop.", options: [.flag("json", "Print JSON."), .value("socket", "PATH", "Where it is.")],
  commands: [
    Command(
      "pay", "Pays.", example: "shop pay --amount 5",
      options: [.value("amount", "A", "How much.", required: true), .repeated("field", "K=V", "A detail.")],
      action: "pay"),
    Command(
      "staff add", "Adds someone.", example: "shop staff add ana",
      positionals: [.required("NAME", "Who."), .optional("FINGER", "Which.")],
      options: [.value("pin-file", "F", "The PIN.")], action: "add"),
    Command("staff list", "Lists everyone.", example: "shop staff list", action: "list"),
  ])

private func words(_ line: String) -> [String] { line.split(separator: " ").map(String.init) }

private func run<Action>(_ line: String, _ program: Program<Action>) throws -> (Action, Values)? {
  if case .run(let action, let values) = try program.parse(words(line)) { (action, values) } else { nil }
}

private func shown(_ line: String) throws -> String {
  if case .show(let text) = try shop.parse(words(line)) { text } else { "" }
}

@Test(arguments: [
  "--json --pin-file - staff add ana", "staff --pin-file=- add --json ana",
  "staff add ana --pin-file - --json",
])
func optionsStandAnywhere(line: String) throws {
  let (action, values) = try #require(try run(line, shop))
  #expect(action == "add")
  #expect(values["NAME"] == "ana" && values["FINGER"] == nil)
  #expect(values["pin-file"] == "-" && values.has("json") && !values.has("socket"))
}

@Test func valuesKeepTheirDashesAndEqualsSigns() throws {
  let (_, values) = try #require(try run("pay --amount -5 --field a=1 --field=b==2 --socket=--x", shop))
  #expect(values["amount"] == "-5" && values["socket"] == "--x")
  #expect(values.all("field") == ["a=1", "b==2"])
}

@Test func twoDashesEndTheOptions() throws {
  let (_, values) = try #require(try run("staff add -- --help Left-Thumb", shop))
  #expect(values["NAME"] == "--help")
  #expect(try values.keyword("FINGER") == Finger.leftThumb)
}

@Test(arguments: [
  ("", "A command is missing: pay, staff."),
  ("staff", "A command is missing: add, list."),
  ("staf add", "no command \"staf\". Did you mean \"staff\"?"),
  ("help staff lst", "no command \"lst\". Did you mean \"list\"?"),
  ("pay --amuont 5", "Did you mean \"--amount\"?"),
  ("pay -json", "Did you mean \"--json\"?"),
  ("staff add ana --pin=246810", "no option \"--pin\". Did you mean \"--pin-file\"?"),
  ("--amount 5 staff list", "shop staff list has no option \"--amount\"."),
  ("pay", "--amount A is missing. See \"shop pay --help\"."),
  ("pay --amount", "--amount needs a value"),
  ("pay --amount --json", "--amount needs a value"),
  ("pay --amount 1 --amount 2", "--amount is given twice."),
  ("pay --amount 1 --json=no", "--json takes no value."),
  ("staff add", "NAME is missing."),
  ("staff add ana left-thumb 246810", "too many arguments"),
  ("staff add caf\u{FFFD}", "not UTF-8"),
  ("\u{1B}[2J", "\\u{1b}[2J"),
])
func wrongUsageNamesItsCause(line: String, cause: String) throws {
  let error = try #require(throws: ThumblatchError.self) { try shop.parse(words(line)) }
  #expect(error.code == .invalidRequest)
  #expect(error.message.contains(cause))
  #expect(!error.message.contains("246810"))
}

@Test func helpDescribesACommandOrListsAGroup() throws {
  let page = try shown("help staff add")
  #expect(page.hasPrefix("Usage: shop staff add NAME [FINGER] [OPTIONS]\n\nAdds someone.\n"))
  #expect(page.hasSuffix("Example:\n  shop staff add ana\n"))
  #expect(try shown("staff add --nonsense -h") == page)
  #expect(try shown("staff --help").contains("Lists everyone."))
  #expect(try !shown("staff --help").contains("Pays."))
  #expect(try shown("help").contains("Pays."))
  #expect(try shown("--version") == "shop \(thumblatchVersion)\n")
}

@Test func aProgramNeedsNoCommands() throws {
  let daemon = Program("d", "Serves.", example: "d --check", options: [.flag("check", "Only check.")])
  #expect(try run("--check", daemon)?.1.has("check") == true)
  #expect(try run("", daemon)?.1.has("check") == false)
  #expect(throws: ThumblatchError.self) { try daemon.parse(["serve"]) }
}
