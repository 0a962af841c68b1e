import CKioskFiles

/// A file of web/bridge or web/till, as it was when the program was built.
public struct WebFile {
  private static let types: [Substring: String] = [
    "html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml",
  ]

  public let text: String
  public let type: String

  /// `path` is like `bridge/client.js`.
  public init?(_ path: String) {
    guard let content = kiosk_file(path) else { return nil }
    text = String(cString: content)
    type = "\(Self.types[path.split(separator: ".").last ?? ""] ?? "text/plain"); charset=utf-8"
  }
}
