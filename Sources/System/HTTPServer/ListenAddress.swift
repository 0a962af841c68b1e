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

  init(host: String, port: UInt16) {
    self.host = host
    self.port = port
  }

  public var description: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }
}
