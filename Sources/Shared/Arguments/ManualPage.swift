import ThumblatchModel

extension Program {
  /// In roff, for section 1.
  var manualPage: String {
    let only: Command<Action>? = command(named: [])
    let purpose: Substring = summary.prefix { $0 != "." }
    var lines: [String] = [
      ".TH \(roff(name.uppercased())) 1 \"\" \"thumblatch \(thumblatchVersion)\"", ".nh", ".ad l",
      ".SH NAME", "\(roff(name)) \\- \(roff(purpose.prefix(1).lowercased() + purpose.dropFirst()))",
      ".SH SYNOPSIS", roff(only.map(usage) ?? "\(name) COMMAND [OPTIONS]"),
      ".SH DESCRIPTION", roff(summary), ".SH OPTIONS",
    ]
    lines += items(((only?.options ?? []) + options(after: [])).map { ($0.spelled, $0.help) })
    lines += only.map { [".SH EXAMPLE"] + example(of: $0) } ?? [".SH COMMANDS"] + commands.flatMap(section)
    lines += [".SH SEE ALSO", "The manual, in share/doc/thumblatch."]
    return lines.joined(separator: "\n") + "\n"
  }

  private func section(of command: Command<Action>) -> [String] {
    let text: [String] = [
      ".SS \(roff(command.words.joined(separator: " ")))", "\\fB\(roff(usage(of: command)))\\fR", ".PP",
      roff(command.summary + (command.details.map { " \($0)" } ?? "")),
    ]
    let terms: [(String, String)] =
      command.positionals.map { ($0.name, $0.help) } + command.options.map { ($0.spelled, $0.help) }
    return text + items(terms) + example(of: command)
  }

  private func example(of command: Command<Action>) -> [String] {
    command.example.split(separator: "\n").flatMap { [".IP $ 2", roff(String($0))] }
  }
}

private func items(_ terms: [(term: String, text: String)]) -> [String] {
  terms.flatMap { [".TP", "\\fB\(roff($0.term))\\fR", roff($0.text)] }
}

/// One line that roff shows as it is.
private func roff(_ text: String) -> String {
  let escapes: [Character: String] = ["\\": "\\e", "-": "\\-", "'": "\\(aq", "\"": "\\(dq", "\n": " "]
  return (text.hasPrefix(".") ? "\\&" : "") + text.map { escapes[$0] ?? String($0) }.joined()
}
