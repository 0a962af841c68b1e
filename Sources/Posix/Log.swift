import ThumblatchModel

/// One line on standard error for each message. Never pass it a secret, a PIN or a person's name.
public enum Log {
  public static func info(_ message: String) { write("info", message) }
  public static func warning(_ message: String) { write("warning", message) }
  public static func error(_ message: String) { write("error", message) }

  private static func write(_ level: String, _ message: String) {
    // With standard error gone there is nowhere left to report to.
    try? Descriptor.standardError.write(Array("\(level): \(message.printable)\n".utf8))
  }
}
