import ThumblatchModel

/// One finger as fprintd stores it.
public struct PrintFile: Sendable {
  /// With `deviceID`, the reader that it was made on.
  public let driver: String
  public let deviceID: String
  public let finger: Finger?
  /// It is only a handle to a record on the reader.
  public let isOnChip: Bool
  /// What to store. It lacks the file's user name and description.
  public let print: Secret

  public init(parsing bytes: Bytes) throws(ThumblatchError) {
    guard bytes.starts(with: Print.magic) else { throw Self.fault("is not a libfprint print of format FP3") }
    guard let parsed = Print(Secret(bytes)), let nameless = parsed.nameless else {
      throw Self.fault("is cut short or damaged")
    }
    if case .touches(let touches) = parsed.payload {
      guard !touches.isEmpty, touches.allSatisfy({ $0.isPlausible && !$0.x.isEmpty }) else {
        throw Self.fault("holds no usable fingerprint")
      }
    }
    (driver, deviceID, finger) = (parsed.driver, parsed.deviceID, parsed.finger)
    (isOnChip, print) = (parsed.isOnChip, nameless)
  }

  private static func fault(_ words: String) -> ThumblatchError {
    ThumblatchError(.invalidRequest, "The file \(words).")
  }
}
