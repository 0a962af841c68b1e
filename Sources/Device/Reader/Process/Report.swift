import CReaderWire
import ThumblatchModel

/// What the reader's process has said, once `Conversation` has checked it.
enum Report {
  case hello(DriverHost)
  case device(DeviceFacts)
  /// libfprint has a driver for a device that is plugged in, and passed over it for this cause.
  case refused(String)
  case removed(device: Int)
  case state(device: Int, Device.Sensor, isHot: Bool)
  case step(Step)
  /// The end of the operation, with the prints that it listed or enrolled.
  case done(prints: [Print], DeviceError?)
  case waited(token: Int)

  /// News of a scan that is under way.
  enum Step {
    /// The position of the print that a chip matched, or nil for a miss.
    case matched(Int?)
    case captured(Capture)
    case retry(RetryReason)
    case stage(done: Int, total: Int)
  }
}

/// The process that runs libfprint, as it describes itself.
public struct DriverHost: Sendable, Equatable {
  /// libfprint's version, or nil if it does not say.
  public let libraryVersion: String?
  /// Whether Landlock keeps it from the agent's files.
  public let confinesFiles: Bool
  /// Whether seccomp keeps it from sockets and other processes.
  public let confinesCalls: Bool
}

/// A reader as its driver describes it.
struct DeviceFacts {
  let number: Int
  let flags: Int
  let enrollStages: Int
  let driver: String
  let id: String
  let name: String

  func has(_ flag: Int) -> Bool { flags & flag != 0 }

  /// Whether the print was made on this reader, and is of the kind that it makes.
  func suits(_ print: Print) -> Bool {
    let holdsMinutiae: Bool = if case .touches = print.payload { true } else { false }
    return print.driver == driver && print.deviceID == id && holdsMinutiae == has(IS_IMAGE_READER)
  }
}
