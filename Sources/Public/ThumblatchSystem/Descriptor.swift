import Glibc
import ThumblatchModel

/// An open file or socket, closed when the last reference goes.
public final class Descriptor: Sendable {
  public let number: Int32
  /// What it is called in errors.
  public let name: String

  public static let standardInput: Descriptor = Descriptor(owning: 0, name: "standard input")
  public static let standardOutput: Descriptor = Descriptor(owning: 1, name: "standard output")
  public static let standardError: Descriptor = Descriptor(owning: 2, name: "standard error")

  public init(owning number: Int32, name: String) {
    self.number = number
    self.name = name
  }

  public convenience init(opening path: String, flags: Int32, mode: mode_t = 0o600) throws(SystemError) {
    self.init(owning: try systemCall("open \(path)") { open(path, flags | O_CLOEXEC, mode) }, name: path)
  }

  deinit { close(number) }

  /// One read. Empty at the end of the input; throws `EAGAIN` where it would block.
  public func read(upTo count: Int = 65_536) throws(SystemError) -> Bytes {
    var buffer = Bytes(repeating: 0, count: count)
    let length: Int = try systemCall("read \(name)") { Glibc.read(number, &buffer, count) }
    return Bytes(buffer[..<length])
  }

  /// Reads to the end, or returns nil as soon as there are more than `limit` bytes.
  public func readAll(limit: Int) throws(SystemError) -> Bytes? {
    var all: Bytes = []
    while all.count <= limit {
      let chunk: Bytes = try read()
      if chunk.isEmpty { return all }
      all += chunk
    }
    return nil
  }

  /// One write, returning how much was taken; throws `EAGAIN` where it would block.
  public func write(some bytes: ArraySlice<UInt8>) throws(SystemError) -> Int {
    try systemCall("write \(name)") {
      bytes.withUnsafeBytes { Glibc.write(number, $0.baseAddress, $0.count) }
    }
  }

  public func write(_ bytes: Bytes) throws(SystemError) {
    var rest: ArraySlice<UInt8> = bytes[...]
    while !rest.isEmpty { rest = rest.dropFirst(try write(some: rest)) }
  }

  public func sync() throws(SystemError) {
    try systemCall("sync \(name)") { fsync(number) }
  }
}
