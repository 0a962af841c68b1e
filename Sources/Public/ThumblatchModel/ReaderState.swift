public enum ReaderState: String, Keyword {
  case absent, ready, scanning, cooling, failed

  /// The usual cause of `absent`.
  public static let noneFound: String = "No fingerprint reader was found."
}

/// Why a scan could not be used. It is never a miss.
public enum RetryReason: String, Keyword {
  case general
  case tooShort = "too_short"
  case centerFinger = "center_finger"
  case removeFinger = "remove_finger"
}
