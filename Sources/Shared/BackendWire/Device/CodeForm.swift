import ThumblatchModel

/// The form of a secret that people copy by hand: a prefix, a format number, and parts in hexadecimal between dots.
public struct CodeForm: Sendable {
  private let name: String
  private let prefix: String
  private let format: Int
  private let partBytes: [Int]
  private let command: String

  public init(called name: String, prefix: String, format: Int, partBytes: [Int], madeBy command: String) {
    (self.name, self.prefix, self.format, self.partBytes, self.command) = (
      name, prefix, format, partBytes, command
    )
  }

  public func text(of parts: [Bytes]) -> Secret {
    Secret(text: (["\(prefix)\(format)"] + parts.map(\.hex)).joined(separator: "."))
  }

  /// Letter case and white space do not count, so a code survives being wrapped in a mail.
  public func parts(of given: String) throws(ThumblatchError) -> [Bytes] {
    let plain: String = given.filter { !$0.isWhitespace }.lowercased()
    let texts: [Substring] = plain.split(separator: ".", omittingEmptySubsequences: false)
    guard plain.hasPrefix(prefix), let found = Int(texts[0].dropFirst(prefix.count)) else {
      throw ThumblatchError(
        .invalidRequest, "This is not a \(name), which begins with \(prefix). Make one with: \(command)")
    }
    guard found <= format else {
      throw ThumblatchError(
        .invalidRequest,
        "The \(name) has format \(found), and this thumblatch reads up to \(format). Install a newer version."
      )
    }
    let parts: [Bytes] = texts.dropFirst().map { Bytes(hex: String($0)) ?? [] }
    guard parts.map(\.count) == partBytes else {
      throw ThumblatchError(
        .invalidRequest, "The \(name) is cut short, or has other text beside it. Copy it again.")
    }
    return parts
  }
}
