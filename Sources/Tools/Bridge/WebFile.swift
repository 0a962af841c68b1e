import CKioskFiles
import HTTPServer

/// A file of web/bridge or web/till, as it was when the program was built.
public struct WebFile {
  public let text: String
  public let type: String

  /// `path` is like `bridge/client.js`.
  public init?(_ path: String) {
    guard let content = kiosk_file(path) else { return nil }
    text = String(cString: content)
    type = mediaType(ofFile: path) ?? "text/plain; charset=utf-8"
  }
}
