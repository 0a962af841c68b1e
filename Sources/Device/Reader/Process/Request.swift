import CReaderWire
import ThumblatchModel

/// What the agent asks of the reader's process. `reader_wire.h` has the format.
enum Request {
  enum Operation {
    case open, close, list, clear
    case delete(Print)
    /// Verifies against one print, or identifies among several or none.
    case match([Print])
    case enroll(Finger?)
  }

  case start(Operation, device: Int)
  /// Unless `despiteFinger`, the process ignores it while a finger is down.
  case cancel(despiteFinger: Bool)
  case wait(Duration, token: Int)

  var encoded: Bytes {
    let body: Bytes =
      switch self {
      case .start(.open, let device): Bytes(numbers: REQUEST_OPEN, device)
      case .start(.close, let device): Bytes(numbers: REQUEST_CLOSE, device)
      case .start(.list, let device): Bytes(numbers: REQUEST_LIST, device)
      case .start(.clear, let device): Bytes(numbers: REQUEST_CLEAR, device)
      case .start(.delete(let print), let device):
        Bytes(numbers: REQUEST_DELETE, device) + print.serialized.bytes.withLength
      case .start(.match(let prints), let device):
        Bytes(numbers: REQUEST_MATCH, device, prints.count) + prints.flatMap(\.serialized.bytes.withLength)
      case .start(.enroll(let finger), let device):
        Bytes(numbers: REQUEST_ENROLL, device, finger?.libfprintNumber ?? 0)
      case .cancel(let despiteFinger): Bytes(numbers: REQUEST_CANCEL, despiteFinger ? 1 : 0)
      case .wait(let delay, let token): Bytes(numbers: REQUEST_WAIT, token, Int(delay.wholeMilliseconds))
      }
    return body.withLength
  }
}

extension Bytes {
  init(numbers: Int...) {
    self = numbers.flatMap { number in (0..<4).map { UInt8(truncatingIfNeeded: number >> (8 * $0)) } }
  }

  var withLength: Bytes { Bytes(numbers: count) + self }
}
