import Glibc
import ThumblatchModel

/// Stream sockets in the Unix domain.
public enum UnixSocket {
  /// A blocking connection.
  public static func connect(to path: String) throws(SystemError) -> Descriptor {
    let socket: Descriptor = try make(path, flags: 0)
    try withAddress(path, "connect to") { Glibc.connect(socket.number, $0, $1) }
    return socket
  }

  /// A non-blocking listener with the given file mode. It replaces a socket file that nobody listens on.
  public static func listen(at path: String, mode: mode_t) throws(SystemError) -> Descriptor {
    if let status = try Files.status(of: path) {
      guard status.st_mode & S_IFMT == S_IFSOCK else {
        throw SystemError(code: EEXIST, doing: "listen at \(path)")
      }
      guard (try? connect(to: path)) == nil else {
        throw SystemError(code: EADDRINUSE, doing: "listen at \(path)")
      }
      try systemCall("remove \(path)") { unlink(path) }
    }
    let socket: Descriptor = try make(path, flags: SOCK_NONBLOCK.rawValue)
    try withAddress(path, "listen at") { bind(socket.number, $0, $1) }
    try systemCall("listen at \(path)") { Glibc.listen(socket.number, SOMAXCONN) }
    try systemCall("set the mode of \(path)") { chmod(path, mode) }
    return socket
  }

  /// The next waiting connection, non-blocking; throws `EAGAIN` when there is none.
  public static func accept(from listener: Descriptor) throws(SystemError) -> Descriptor {
    let number: Int32 = try systemCall("accept a connection") { Glibc.accept(listener.number, nil, nil) }
    let connection = Descriptor(owning: number, name: "a connection")
    try systemCall("set up a connection") { fcntl(number, F_SETFL, O_NONBLOCK) }
    try systemCall("set up a connection") { fcntl(number, F_SETFD, FD_CLOEXEC) }
    return connection
  }

  private static func make(_ path: String, flags: UInt32) throws(SystemError) -> Descriptor {
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | flags)
    return Descriptor(owning: try systemCall("make a socket") { socket(AF_UNIX, type, 0) }, name: path)
  }

  private static func withAddress(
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
