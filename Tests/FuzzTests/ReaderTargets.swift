import CReaderWire
import ThumblatchModel

@testable import Reader

extension FuzzTarget {
  /// All that the reader's process sends after one request, which the first byte chooses, in pieces whose size the second
  /// byte gives. The same bytes are also tried as one of fprintd's files.
  static let reader = FuzzTarget(name: "reader") {
    let done = message(REPORT_DONE, OUTCOME_SUCCESS, texts: "")
    let stream: [(choice: UInt8, reports: Bytes)] = [
      (
        0,
        message(REPORT_STATE, 1, STATE_WANTS_FINGER) + message(REPORT_WAITED, 7)
          + (Bytes(numbers: REPORT_VERDICT, 0, 256, 320) + touch.withLength).withLength + done
      ),
      (1, (Bytes(numbers: REPORT_VERDICT, 2, 0, 0) + Bytes().withLength).withLength + done),
      (1, message(REPORT_RETRY, OUTCOME_RETRY_TOO_SHORT) + message(REPORT_DONE, OUTCOME_FAULT, texts: "Oh")),
      (2, record + record + done + message(REPORT_REMOVED, 2) + message(REPORT_REFUSED, texts: "Busy")),
      (3, message(REPORT_STAGE, 1, 2) + message(REPORT_RETRY, OUTCOME_RETRY_GENERAL) + record + done),
    ]
    return stream.map { [$0.choice, 40] + $0.reports } + [touch, handle]
  } run: { input in
    if let file = try? PrintFile(parsing: input) {
      precondition((try? PrintFile(parsing: file.print.bytes))?.print == file.print)
      return
    }
    guard input.count > 2, let known = Print(Secret(handle)) else { throw Refused() }
    let requests: [Request] = [
      .start(.match([]), device: 1), .start(.match([known, known]), device: 2), .start(.list, device: 2),
      .start(.enroll(nil), device: 2), .start(.open, device: 1),
    ]
    var conversation = Conversation()
    // With any other first byte, the process has yet to greet the agent.
    if requests.indices.contains(Int(input[0])) {
      _ = try conversation.receive(greeting)
      conversation.expectAnswer(to: requests[Int(input[0])])
    }
    let size = Int(input[1]) + 1
    let reports = try stride(from: 2, to: input.count, by: size).flatMap {
      try conversation.receive(Bytes(input[$0...].prefix(size)))
    }
    var (verdicts, ends) = (0, 0)
    for report in reports {
      switch report {
      case .step(.matched(let position)):
        precondition(input[0] == 1 && ends == 0 && (0..<2).contains(position ?? 0))
        verdicts += 1
      case .step(.captured):
        precondition(input[0] == 0 && ends == 0)
        verdicts += 1
      case .done(let prints, _):
        precondition(prints.allSatisfy { $0.driver == "chip" && $0.touches.isEmpty })
        ends += 1
      default: break
      }
    }
    precondition(verdicts <= 1 && ends <= 1)
    guard ends == 1 else { throw Refused() }
  }

  private static let greeting: Bytes =
    message(REPORT_HELLO, WIRE_VERSION, CONFINED_CALLS, texts: "1.94.5")
    + message(REPORT_DEVICE, 1, IS_IMAGE_READER | CAN_IDENTIFY, 5, texts: "image", "0", "A sensor")
    + message(REPORT_DEVICE, 2, CAN_IDENTIFY | CAN_LIST, 5, texts: "chip", "0", "A chip")
    + message(REPORT_DONE, OUTCOME_SUCCESS, texts: "")

  /// Prints as GLib writes them: two minutiae of the driver `image`, and the record "ana" of the driver `chip`.
  private static let touch: Bytes = hex(
    "46503302000000696d6167650030000007000000000080000000000a0000005a00000014000000280000002d000000a6"
      + "ffffff10081a002861286169616961692929180e0e0c0a")
  private static let handle: Bytes = hex(
    "465033010000006368697000300001070000000000008000000000616e610000730076180d0d0b09")
  private static let record: Bytes = (Bytes(numbers: REPORT_PRINT) + handle.withLength).withLength

  private static func message(_ numbers: Int..., texts: String...) -> Bytes {
    (numbers.flatMap { Bytes(numbers: $0) } + texts.flatMap { Bytes($0.utf8).withLength }).withLength
  }

  private static func hex(_ text: String) -> Bytes {
    stride(from: 0, to: text.count, by: 2).map { UInt8(text.dropFirst($0).prefix(2), radix: 16)! }
  }
}
