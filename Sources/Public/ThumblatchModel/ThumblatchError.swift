/// A failure as callers see it. The message names the cause and the way out, and never holds a secret.
public struct ThumblatchError: Error, Sendable, Equatable, Codable, CustomStringConvertible {
  public let code: ErrorCode
  public let title: String
  public let message: String
  public let action: ErrorAction
  /// Whole seconds until another try can succeed.
  public let retryAfter: Int?

  public init(_ code: ErrorCode, _ message: String, action: ErrorAction? = nil, retryAfter: Duration? = nil) {
    self.code = code
    self.title = code.presentation.title
    self.message = message
    self.action = action ?? code.presentation.action
    self.retryAfter = retryAfter?.secondsRoundedUp
  }

  public var description: String { "\(code.rawValue): \(message)" }
}
