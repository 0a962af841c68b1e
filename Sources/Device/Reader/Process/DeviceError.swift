import CReaderWire
import ThumblatchModel

/// Why one of libfprint's operations did not succeed.
enum DeviceError: Error, Equatable {
  case cancelled
  case retry(RetryReason)
  case removed
  case tooHot
  case full
  case duplicate
  /// The chip does not hold the print.
  case notFound
  /// The reader did not answer over USB in the time that its driver allows.
  case timedOut
  /// Anything else, in libfprint's words or, if its process has ended, in ours.
  case fault(String)

  /// Nil for a code that stands for no error.
  init?(outcome: Int, words: String) {
    switch outcome {
    case OUTCOME_FAULT: self = .fault(words)
    case OUTCOME_CANCELLED: self = .cancelled
    case OUTCOME_TIMED_OUT: self = .timedOut
    case OUTCOME_REMOVED: self = .removed
    case OUTCOME_TOO_HOT: self = .tooHot
    case OUTCOME_FULL: self = .full
    case OUTCOME_DUPLICATE: self = .duplicate
    case OUTCOME_NOT_FOUND: self = .notFound
    case OUTCOME_RETRY_GENERAL: self = .retry(.general)
    case OUTCOME_RETRY_TOO_SHORT: self = .retry(.tooShort)
    case OUTCOME_RETRY_CENTER_FINGER: self = .retry(.centerFinger)
    case OUTCOME_RETRY_REMOVE_FINGER: self = .retry(.removeFinger)
    default: return nil
    }
  }

  var reason: String {
    switch self {
    case .fault(let words): words
    case .timedOut: "it does not answer"
    default: "\(self)"
    }
  }
}
