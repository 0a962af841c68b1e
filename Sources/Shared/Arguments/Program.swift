import ThumblatchModel

/// A program's command line. `--help`, `help COMMAND`, `--version` and `--generate` come with it.
public struct Program<Action: Sendable>: Sendable {
  /// What a command line asks for.
  public enum Request {
    case run(Action, Values)
    /// The help, the version or a generated file, for standard output. It ends with a newline.
    case show(String)
  }

  let name: String
  let summary: String
  /// Those that every command takes.
  let options: [Option]
  let commands: [Command<Action>]

  public init(_ name: String, _ summary: String, options: [Option] = [], commands: [Command<Action>]) {
    self.name = name
    self.summary = summary
    self.options = options + [.flag("help", "Show the help and exit.")]
    self.commands = commands
  }

  /// Reads the arguments after the program's own name. Wrong usage is an `invalid_request`.
  ///
  /// No error repeats an option's value or a surplus argument, which may be a misplaced secret.
  public func parse(_ arguments: [String]) throws(ThumblatchError) -> Request {
    var line = Line(program: self)
    line.read(arguments)
    if line.wantsHelp, line.isKnownCommand { return .show(help(for: line.words)) }
    if line.wantsVersion { return .show("\(name) \(thumblatchVersion)\n") }
    if let kind: Companion = try line.companion() { return .show(text(of: kind)) }
    let (action, values) = try line.finish()
    return .run(action, values)
  }

  /// The program's options where the line has these words. After a command, `--version` may be its own.
  func options(after words: [String]) -> [Option] {
    guard words.isEmpty else { return options }
    return options + [
      .flag("version", "Show the version and exit."),
      .value("generate", "man|bash|zsh", "Print the manual page or a shell's completions, and exit."),
    ]
  }

  func commands(under words: [String]) -> [Command<Action>] {
    commands.filter { $0.words.starts(with: words) }
  }

  /// The words by which a command's name can go on.
  func words(after typed: [String]) -> [String] {
    commands(under: typed).compactMap { $0.words.dropFirst(typed.count).first }
      .reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
  }

  func command(named words: [String]) -> Command<Action>? { commands.first { $0.words == words } }

  func title(_ words: [String]) -> String { ([name] + words).joined(separator: " ") }
}

extension Program where Action == Void {
  /// A program that has no commands.
  public init(
    _ name: String, _ summary: String, example: String, positionals: [Positional] = [], options: [Option]
  ) {
    let only: Command<Void> = Command(
      "", summary, example: example, positionals: positionals, options: options, action: ())
    self.init(name, summary, commands: [only])
  }
}
