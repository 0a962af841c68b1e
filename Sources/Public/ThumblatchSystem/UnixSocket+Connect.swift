import Glibc

/// Stream sockets in the Unix domain.
public enum UnixSocket {
  /// A connection. One that does not block throws `EAGAIN` while the listener's queue is full.
  public static func connect(to path: String, blocking: Bool = true) throws(SystemError) -> Descriptor {
    let socket: Descriptor = try make(path, flags: blocking ? 0 : SOCK_NONBLOCK.rawValue)
    try withAddress(path, "connect to") { Glibc.connect(socket.number, $0, $1) }
    return socket
  }

  package static func make(_ path: String, flags: UInt32) throws(SystemError) -> Descriptor {
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | flags)
    return Descriptor(owning: try systemCall("make a socket") { socket(AF_UNIX, type, 0) }, name: path)
  }

  package static func withAddress(
    _ path: String, _ doing: String, _ call: (UnsafePointer<sockaddr>, socklen_t) -> Int32
  ) throws(SystemError) {
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    guard path.utf8.count < MemoryLayout.size(ofValue: address.sun_path) else {
      throw SystemError(code: ENAMETOOLONG, doing: "\(doing) \(path)")
    }
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
    try systemCall("\(doing) \(path)") {
      withUnsafePointer(to: address) { pointer in
        pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) {
          call($0, socklen_t(MemoryLayout<sockaddr_un>.size))
        }
      }
    }
  }
}
