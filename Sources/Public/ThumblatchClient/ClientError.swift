import ThumblatchModel

/// Every way in which a call of `AgentClient` can fail.
public enum ClientError: Error, Sendable, Equatable, CustomStringConvertible {
  /// The agent said no.
  case refused(ThumblatchError)
  /// The agent could not be reached, for this cause. Nothing was done, so the call is safe to repeat.
  case unreachable(String)
  /// The agent went away after the call was sent. It may have acted, and the call was not repeated.
  case interrupted
  /// The task was cancelled, which ends the call's prompt. What the agent had already done stays done.
  case cancelled
  /// A refusal with a code that this version does not know, or without a code a reply that it cannot read.
  case unrecognized(code: String?, message: String)

  /// The agent's code, if it refused.
  public var code: ErrorCode? {
    if case .refused(let error) = self { error.code } else { nil }
  }

  /// A sentence for the screen.
  public var description: String {
    switch self {
    case .refused(let error): error.message
    case .unreachable(let cause): "The agent is unreachable: \(cause)."
    case .interrupted: "The agent went away before it answered. The call may have taken effect."
    case .cancelled: "The call was cancelled."
    case .unrecognized(_, let message): message
    }
  }
}
