import Glibc
import Posix
import ThumblatchModel

/// The sensor of libfprint's virtual image reader, whose socket `FP_VIRTUAL_IMAGE` names.
///
/// The reader serves only its newest connection. Send an image only once a touch has been asked for.
public final class VirtualImageReader: Sendable {
  /// The driver's limit on an image's width and height.
  private static let sides: ClosedRange<Int> = 1...5000

  private let connection: Descriptor

  public init(socket: String) throws(SystemError) {
    connection = try UnixSocket.connect(to: socket)
  }

  /// Puts a finger down and lifts it again.
  public func send(_ image: FingerImage) throws(SystemError) {
    guard Self.sides.contains(image.width), Self.sides.contains(image.height),
      image.pixels.count == image.width * image.height
    else {
      let size: String = "\(image.width) by \(image.height) with \(image.pixels.count) pixels"
      throw SystemError(code: EINVAL, doing: "send an image of \(size)")
    }
    try send(header: [Int32(image.width), Int32(image.height)], body: image.pixels)
  }

  /// One of the driver's control pairs, which report bad scans, faults and the finger's coming and going.
  public func send(control: Int32, _ value: Int32) throws(SystemError) {
    try send(header: [control, value], body: [])
  }

  private func send(header: [Int32], body: Bytes) throws(SystemError) {
    var rest: ArraySlice<UInt8> = (header.withUnsafeBytes { Bytes($0) } + body)[...]
    while !rest.isEmpty {
      let sent: Int = try systemCall("send to the virtual reader at \(connection.name)") {
        rest.withUnsafeBytes { Glibc.send(connection.number, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) }
      }
      rest = rest.dropFirst(sent)
    }
  }
}
