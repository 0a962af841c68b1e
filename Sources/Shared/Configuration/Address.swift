import Glibc

/// A URL of the plainest form, `scheme://[credentials@]host[:port][/path]`.
///
/// Whatever two URL parsers might read differently is refused, so the host that is checked here is the
/// host that libcurl connects to.
struct Address {
  /// In lower case, like `host`.
  let scheme: String
  let credentials: Substring?
  /// An IPv6 address keeps its brackets.
  let host: String
  let port: UInt16?
  /// Without a slash at the end.
  let path: Substring

  static let pathPunctuation: String = "/-._~%!$&'()*+,;=:"

  init?(_ text: String) {
    let scheme: Substring = text.prefix { $0 != ":" }
    guard text.dropFirst(scheme.count).hasPrefix("://") else { return nil }
    let rest: Substring = text.dropFirst(scheme.count + 3)
    var authority: Substring = rest.prefix { $0 != "/" }
    var path: Substring = rest.dropFirst(authority.count)
    guard path.isEmpty || path.isASCIIWord(with: Self.pathPunctuation) else { return nil }
    while path.hasSuffix("/") { path = path.dropLast() }

    credentials = authority.firstIndex(of: "@").map { authority[..<$0] }
    if let credentials {
      guard credentials.isASCIIWord(with: Self.pathPunctuation) else { return nil }
      authority = authority.dropFirst(credentials.count + 1)
    }
    if let colon = authority.lastIndex(of: ":"), !authority.hasSuffix("]") {
      let digits: Substring = authority[colon...].dropFirst()
      guard digits.isASCIIWord(with: ""), let number = UInt16(digits), number > 0 else { return nil }
      port = number
      authority = authority[..<colon]
    } else {
      port = nil
    }
    guard Self.isHost(authority) else { return nil }
    self.scheme = scheme.lowercased()
    self.host = authority.lowercased()
    self.path = path
  }

  /// `scheme://host[:port]`.
  var origin: String { "\(scheme)://\(host)" + (port.map { ":\($0)" } ?? "") }

  /// libcurl answers for `localhost` itself and never asks a resolver.
  var isLoopback: Bool {
    host == "localhost" || host == "[::1]" || (host.hasPrefix("127.") && Self.isIP(host, family: AF_INET))
  }

  static func isHost(_ text: Substring) -> Bool {
    if text.hasPrefix("["), text.hasSuffix("]") {
      return isIP(String(text.dropFirst().dropLast()), family: AF_INET6)
    }
    return text.split(separator: ".", omittingEmptySubsequences: false)
      .allSatisfy { $0.isASCIIWord(with: "-_") }
  }

  private static func isIP(_ text: String, family: Int32) -> Bool {
    var address = in6_addr()
    return inet_pton(family, text, &address) == 1
  }
}
