import Glibc
import Posix
import ThumblatchModel

/// Where to listen for TCP connections.
public struct ListenAddress: Sendable, CustomStringConvertible {
  /// A name or an address, without brackets.
  public let host: String
  public let port: UInt16

  /// Reads "127.0.0.1:8080", "localhost:0" or "[::1]:8080".
  public init(parsing text: String) throws(ThumblatchError) {
    let parts: [Substring] = text.split(separator: ":", omittingEmptySubsequences: false)
    let written: String = parts.dropLast().joined(separator: ":")
    let isBracketed: Bool = written.hasPrefix("[") && written.hasSuffix("]")
    let host: String = isBracketed ? String(written.dropFirst().dropLast()) : written
    guard let port = parts.last.flatMap({ UInt16($0) }), !host.isEmpty, host.contains(":") == isBracketed
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not an address to listen on. Give HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080."
      )
    }
    self.init(host: host, port: port)
  }

  private init(host: String, port: UInt16) {
    self.host = host
    self.port = port
  }

  public var description: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }

  /// A non-blocking listener, and this address with the port that it was given.
  func listen() throws -> (Descriptor, ListenAddress) {
    var hints = addrinfo()
    hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
    var list: UnsafeMutablePointer<addrinfo>?
    let result: Int32 = getaddrinfo(host, String(port), &hints, &list)
    guard result == 0, let found = list?.pointee else {
      throw ThumblatchError(
        .networkError, "Cannot find the host \(host.quoted): \(String(cString: gai_strerror(result))).")
    }
    defer { freeaddrinfo(list) }
    let doing: String = "listen on \(self)"
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
    let listener = Descriptor(
      owning: try systemCall(doing) { socket(found.ai_family, type, 0) }, name: description)
    var on: Int32 = 1
    try systemCall(doing) { setsockopt(listener.number, SOL_SOCKET, SO_REUSEADDR, &on, 4) }
    try systemCall(doing) { bind(listener.number, found.ai_addr, found.ai_addrlen) }
    try systemCall(doing) { Glibc.listen(listener.number, SOMAXCONN) }
    return (listener, ListenAddress(host: host, port: try Self.port(of: listener)))
  }

  private static func port(of listener: Descriptor) throws(SystemError) -> UInt16 {
    // The port lies at the same place in an IPv4 address, which is the shorter of the two.
    var address = sockaddr_in6()
    var length = socklen_t(MemoryLayout<sockaddr_in6>.size)
    try systemCall("read the port of \(listener.name)") {
      withUnsafeMutablePointer(to: &address) { pointer in
        pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) {
          getsockname(listener.number, $0, &length)
        }
      }
    }
    return UInt16(bigEndian: address.sin6_port)
  }
}
