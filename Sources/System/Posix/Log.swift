import Synchronization
import ThumblatchModel

/// One line on standard error for each message. Never pass it a secret, a PIN or a person's name.
public enum Log {
  public enum Level: String, Sendable {
    case info, warning, error
  }

  public struct Entry: Sendable {
    public let level: Level
    public let message: String
    /// As `Module/File.swift`.
    public let file: String
    public let line: Int
  }

  private static let diversion: Mutex<(@Sendable (Entry) -> Bool)?> = Mutex(nil)

  public static func info(_ message: String, file: String = #fileID, line: Int = #line) {
    write(.info, message, file, line)
  }

  public static func warning(_ message: String, file: String = #fileID, line: Int = #line) {
    write(.warning, message, file, line)
  }

  public static func error(_ message: String, file: String = #fileID, line: Int = #line) {
    write(.error, message, file, line)
  }

  /// From now on standard error gets only the entries for which `take` returns false.
  public static func divert(to take: @escaping @Sendable (Entry) -> Bool) { diversion.withLock { $0 = take } }

  private static func write(_ level: Level, _ message: String, _ file: String, _ line: Int) {
    let entry = Entry(level: level, message: message.printable, file: file, line: line)
    if diversion.withLock({ $0?(entry) }) == true { return }
    // With standard error gone there is nowhere left to report to.
    try? Descriptor.standardError.write(Array("\(level.rawValue): \(entry.message)\n".utf8))
  }
}
