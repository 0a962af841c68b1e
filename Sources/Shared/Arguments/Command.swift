/// A `--name`, with or without a value.
public struct Option: Sendable {
  /// Without the dashes.
  public let name: String
  /// What the help calls the value; nil for a flag.
  let placeholder: String?
  let help: String
  var isRequired: Bool = false
  var repeats: Bool = false

  public static func flag(_ name: String, _ help: String) -> Option {
    Option(name: name, placeholder: nil, help: help)
  }

  public static func value(
    _ name: String, _ placeholder: String, _ help: String, required: Bool = false
  ) -> Option {
    Option(name: name, placeholder: placeholder, help: help, isRequired: required)
  }

  /// An option that may be given any number of times.
  public static func repeated(_ name: String, _ placeholder: String, _ help: String) -> Option {
    Option(name: name, placeholder: placeholder, help: help, repeats: true)
  }

  var spelled: String { "--\(name)" + (placeholder.map { " \($0)" } ?? "") }
}

/// An argument known by its place. Optional ones come last.
public struct Positional: Sendable {
  /// In capitals, such as `NAME`.
  let name: String
  let help: String
  let isRequired: Bool

  public static func required(_ name: String, _ help: String) -> Positional {
    Positional(name: name, help: help, isRequired: true)
  }

  public static func optional(_ name: String, _ help: String) -> Positional {
    Positional(name: name, help: help, isRequired: false)
  }
}

/// One thing that a program does. `Action` is whatever the program wants back: a closure or a case.
public struct Command<Action: Sendable>: Sendable {
  let words: [String]
  let summary: String
  let details: String?
  let example: String
  let positionals: [Positional]
  let options: [Option]
  let action: Action

  /// `name` is one word, or several for a subcommand: "operator add". No name may begin another.
  public init(
    _ name: String, _ summary: String, details: String? = nil, example: String,
    positionals: [Positional] = [], options: [Option] = [], action: Action
  ) {
    self.words = name.split(separator: " ").map(String.init)
    self.summary = summary
    self.details = details
    self.example = example
    self.positionals = positionals
    self.options = options
    self.action = action
  }
}
