import Glibc
import ThumblatchModel

extension UnixSocket {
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
}
