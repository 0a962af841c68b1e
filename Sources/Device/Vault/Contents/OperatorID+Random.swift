import Cryptography
import ThumblatchModel

extension OperatorID {
  private static let byteCount: Int = 12

  static func random() -> OperatorID { OperatorID(rawValue: randomBytes(byteCount).hex) }

  /// Nil unless the text is an id as the log shows it.
  public init?(logged text: String) {
    guard text.utf8.count == 2 * Self.byteCount, text.allSatisfy("0123456789abcdef".contains) else {
      return nil
    }
    self.init(rawValue: text)
  }
}
