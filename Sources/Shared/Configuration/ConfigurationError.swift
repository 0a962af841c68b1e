import ThumblatchModel

/// What is wrong with the configuration, and where. It never repeats a credential.
public struct ConfigurationError: Error, Equatable, CustomStringConvertible {
  public let file: String
  /// Counted from 1. Nil when the file as a whole is at fault.
  public let line: Int?
  public let problem: String

  public var description: String {
    "\(file.printable)\(line.map { ":\($0)" } ?? ""): \(problem)"
  }
}

/// One line of one file.
struct Place {
  let file: String
  let line: Int

  func error(_ problem: String) -> ConfigurationError {
    ConfigurationError(file: file, line: line, problem: problem)
  }
}

extension String {
  /// " Did you mean …?" if a candidate is close, and otherwise nothing.
  func suggestion(from candidates: [String]) -> String? {
    nearest(in: candidates).map { " Did you mean \($0.quoted)?" }
  }

  /// An unknown name as a message shows it. What does not look like words may be a pasted credential.
  var mention: String {
    let isWords: Bool = count <= 32 && allSatisfy { $0.isLetter || "_-. ".contains($0) }
    return isWords ? quoted : "on this line"
  }
}
