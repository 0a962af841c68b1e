import Glibc
import Posix
import ThumblatchModel

/// A non-blocking TCP socket that is listening.
public struct Listener {
  /// With the port that was picked, if port 0 was asked for.
  public let address: ListenAddress
  let socket: Descriptor

  public init(on wanted: ListenAddress) throws {
    var hints = addrinfo()
    hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
    var list: UnsafeMutablePointer<addrinfo>?
    let result: Int32 = getaddrinfo(wanted.host, String(wanted.port), &hints, &list)
    guard result == 0, let found = list?.pointee else {
      throw ThumblatchError(
        .networkError, "Cannot find the host \(wanted.host.quoted): \(String(cString: gai_strerror(result)))."
      )
    }
    defer { freeaddrinfo(list) }
    let doing: String = "listen on \(wanted)"
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
    let socket = Descriptor(
      owning: try systemCall(doing) { Glibc.socket(found.ai_family, type, 0) }, name: wanted.description)
    var on: Int32 = 1
    try systemCall(doing) { setsockopt(socket.number, SOL_SOCKET, SO_REUSEADDR, &on, 4) }
    try systemCall(doing) { bind(socket.number, found.ai_addr, found.ai_addrlen) }
    try systemCall(doing) { listen(socket.number, SOMAXCONN) }
    self.socket = socket
    address = ListenAddress(host: wanted.host, port: try Self.address(of: socket).port)
  }

  /// Those that a socket unit hands to this process, by the protocol of sd_listen_fds(3). It is read here so that
  /// the command line need not load libsystemd for every command.
  public static func inherited() throws(SystemError) -> [Listener] {
    func number(_ name: String) -> Int32? { getenv(name).flatMap { Int32(String(cString: $0)) } }
    guard number("LISTEN_PID") == getpid(), let count = number("LISTEN_FDS"), count > 0 else { return [] }
    var listeners: [Listener] = []
    for index in 0..<count { listeners.append(try Listener(inheriting: 3 + index)) }
    return listeners
  }

  private init(inheriting number: Int32) throws(SystemError) {
    let doing: String = "take over the socket unit's socket, which must be a listening TCP socket"
    var (isListening, length): (Int32, socklen_t) = (0, 4)
    try systemCall(doing) { getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &isListening, &length) }
    socket = Descriptor(owning: number, name: "the socket unit's socket")
    guard isListening != 0, let bound = try? Self.address(of: socket) else {
      throw SystemError(code: EINVAL, doing: doing)
    }
    try systemCall(doing) { fcntl(number, F_SETFL, O_NONBLOCK) }
    address = bound
  }

  private static func address(of socket: Descriptor) throws(SystemError) -> ListenAddress {
    let doing: String = "read the address of \(socket.name)"
    var storage = sockaddr_storage()
    var length = socklen_t(MemoryLayout<sockaddr_storage>.size)
    var (host, port): ([CChar], [CChar]) = (Array(repeating: 0, count: 64), Array(repeating: 0, count: 8))
    try systemCall(doing) {
      withUnsafeMutablePointer(to: &storage) { pointer in
        pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) { address -> Int32 in
          guard getsockname(socket.number, address, &length) == 0 else { return -1 }
          _ = getnameinfo(address, length, &host, 64, &port, 8, NI_NUMERICHOST | NI_NUMERICSERV)
          return 0
        }
      }
    }
    func text(_ characters: [CChar]) -> String {
      String(decoding: characters.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
    }
    guard let number = UInt16(text(port)) else { throw SystemError(code: EAFNOSUPPORT, doing: doing) }
    return ListenAddress(host: text(host), port: number)
  }
}
