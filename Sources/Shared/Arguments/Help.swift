private let lineWidth: Int = 100

extension Program {
  /// The help of one command, or the list of those whose names begin with `words`.
  func help(for words: [String]) -> String {
    let paragraphs: [String?] = command(named: words).map(page) ?? overview(of: words)
    return paragraphs.compactMap { $0 }.joined(separator: "\n\n") + "\n"
  }

  func usage(of command: Command<Action>) -> String {
    let positionals: [String] = command.positionals.map { $0.isRequired ? $0.name : "[\($0.name)]" }
    let required: [String] = (command.options + options).filter(\.isRequired).map(\.spelled)
    return title(command.words + positionals + required + ["[OPTIONS]"])
  }

  private func page(of command: Command<Action>) -> [String?] {
    [
      "Usage: \(usage(of: command))",
      wrapped(command.summary, indent: 0),
      command.details.map { wrapped($0, indent: 0) },
      section("Arguments", command.positionals.map { ($0.name, $0.help) }),
      section("Options", (command.options + options(after: command.words)).map { ($0.spelled, $0.help) }),
      example(command),
    ]
  }

  private func overview(of words: [String]) -> [String?] {
    let listed: [Command<Action>] = commands(under: words)
    return [
      "Usage: \(title(words)) COMMAND [OPTIONS]",
      words.isEmpty ? wrapped(summary, indent: 0) : nil,
      section("Commands", listed.map { ($0.words.joined(separator: " "), $0.summary) }),
      section("Options", options(after: words).map { ($0.spelled, $0.help) }),
      listed.first.map(example),
      "\"\(name) help COMMAND\" describes one command.",
    ]
  }

  private func example(_ command: Command<Action>) -> String {
    "Example:" + command.example.split(separator: "\n").map { "\n  \($0)" }.joined()
  }
}

private func section(_ heading: String, _ rows: [(term: String, text: String)]) -> String? {
  guard let widest = rows.map(\.term.count).max() else { return nil }
  let lines: [String] = rows.map { term, text in
    "\n  \(term)\(String(repeating: " ", count: widest - term.count))  \(wrapped(text, indent: widest + 4))"
  }
  return "\(heading):" + lines.joined()
}

/// Breaks text that starts at column `indent`.
private func wrapped(_ text: String, indent: Int) -> String {
  var lines: [String] = []
  for word in text.split(whereSeparator: \.isWhitespace) {
    if let last = lines.last, indent + last.count + 1 + word.count <= lineWidth {
      lines[lines.count - 1] += " \(word)"
    } else {
      lines.append(String(word))
    }
  }
  return lines.joined(separator: "\n" + String(repeating: " ", count: indent))
}
