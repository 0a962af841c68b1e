import ThumblatchModel

/// A command line while it is read. It is read to its end even after a mistake, so that `--help` is seen.
struct Line<Action: Sendable> {
  let program: Program<Action>
  /// The command's name, as far as it is known.
  private(set) var words: [String] = []
  private(set) var values: Values = Values()
  private(set) var wantsHelp: Bool = false
  private(set) var isKnownCommand: Bool = true
  private var positionals: [String] = []
  private var firstMistake: String?

  init(program: Program<Action>) { self.program = program }

  var wantsVersion: Bool { words.isEmpty && values.has("version") }

  func companion() throws(ThumblatchError) -> Companion? {
    words.isEmpty ? try values.keyword("generate") : nil
  }

  mutating func read(_ arguments: [String]) {
    if arguments.contains(where: { $0.unicodeScalars.contains("\u{FFFD}") }) {
      note("An argument is not UTF-8 text.")
    }
    var rest: ArraySlice<String> = arguments[...]
    while let argument = rest.popFirst() {
      if argument == "--" {
        while let word = rest.popFirst() { readWord(word) }
      } else if argument == "-h" || argument == "--help" {
        wantsHelp = true
      } else if argument.hasPrefix("-"), argument != "-" {
        readOption(argument, rest: &rest)
      } else {
        readWord(argument)
      }
    }
  }

  func finish() throws(ThumblatchError) -> (Action, Values) {
    if let firstMistake { throw refusal(firstMistake) }
    guard let command = program.command(named: words) else {
      throw refusal("A command is missing: \(nextWords.joined(separator: ", ")).")
    }
    let allowed: [String] = (command.options + program.options).map(\.name)
    if let stray = values.given.keys.sorted().first(where: { !allowed.contains($0) }) {
      throw refusal(unknownOption("--\(stray)"))
    }
    if let bare = command.options.first(where: { $0.placeholder != nil && values.given[$0.name] == [] }) {
      throw refusal("\(bare.spelled) must stand after the command.")
    }
    guard positionals.count <= command.positionals.count else {
      throw refusal("There are too many arguments. The form is \"\(program.usage(of: command))\".")
    }
    let missing: [String] =
      command.positionals.dropFirst(positionals.count).filter(\.isRequired).map(\.name)
      + (command.options + program.options).filter { $0.isRequired && !values.has($0.name) }.map(\.spelled)
    guard missing.isEmpty else {
      throw refusal("\(missing.joined(separator: ", ")) \(missing.count == 1 ? "is" : "are") missing.")
    }
    var all: Values = values
    for (positional, value) in zip(command.positionals, positionals) { all.given[positional.name] = [value] }
    (all.command, all.firstPositional) = (words.joined(separator: " "), command.positionals.first?.name)
    return (command.action, all)
  }

  private mutating func readWord(_ word: String) {
    guard isKnownCommand, program.command(named: words) == nil else { return positionals.append(word) }
    if nextWords.contains(word) {
      words.append(word)
    } else if word == "help" {
      wantsHelp = true
    } else {
      isKnownCommand = false
      note("\(program.title(words)) has no command \(word.quoted).\(suggestion(word, among: nextWords))")
    }
  }

  private mutating func readOption(_ argument: String, rest: inout ArraySlice<String>) {
    let typed = String(argument.prefix { $0 != "=" })
    var value: String? = typed == argument ? nil : String(argument.dropFirst(typed.count + 1))
    guard let option = possibleOptions.first(where: { "--\($0.name)" == typed }) else {
      return note(unknownOption(typed))
    }
    guard option.placeholder != nil else {
      if value != nil { note("\(typed) takes no value.") }
      values.given[option.name] = []
      return
    }
    // A value that begins with two dashes is far more often the next option, so it needs the `=` form.
    if value == nil, rest.first?.hasPrefix("--") == false { value = rest.popFirst() }
    guard let value else { return note("\(typed) needs a value: \(option.spelled).") }
    if values.has(option.name), !option.repeats { note("\(typed) is given twice.") }
    values.given[option.name, default: []].append(value)
  }

  /// The options of every command that the line can still turn out to be.
  private var possibleOptions: [Option] {
    program.options(after: words) + program.commands(under: words).flatMap(\.options)
  }

  private var nextWords: [String] { program.words(after: words) }

  private func unknownOption(_ typed: String) -> String {
    let hint: String = suggestion(
      String(typed.drop { $0 == "-" }), among: possibleOptions.map(\.name), prefix: "--")
    return "\(program.title(words)) has no option \(typed.quoted).\(hint)"
  }

  private func suggestion(_ typed: String, among known: [String], prefix: String = "") -> String {
    let completion: String? = typed.isEmpty ? nil : known.first { $0.hasPrefix(typed) }
    return (completion ?? typed.nearest(in: known)).map { " Did you mean \"\(prefix)\($0)\"?" } ?? ""
  }

  private mutating func note(_ mistake: String) { firstMistake = firstMistake ?? mistake }

  private func refusal(_ cause: String) -> ThumblatchError {
    ThumblatchError(.invalidRequest, "\(cause) See \"\(program.title(words)) --help\".")
  }
}
