import Posix
import ThumblatchModel

/// The values that say how a backend is reached. A URL may hold a password, so no message repeats one.
extension Value {
  func serverURL() throws -> String {
    let address: Address = try webAddress(like: "https://pay.example.com/api/v1")
    return address.origin + address.path
  }

  func origin() throws -> String {
    let address: Address = try webAddress(like: "https://pay.example.com")
    guard address.path.isEmpty else { throw refusal("cannot have a path. End it after the host or port.") }
    return address.origin
  }

  func host() throws -> String {
    guard Address.isHost(text[...]) else {
      throw refusal("must be a host's name alone, such as pay.example.com, with no scheme, port or path.")
    }
    return text.lowercased()
  }

  /// A host, or a domain with all that is below it, which people also write as `.example.com` or `*.example.com`.
  func domain() throws -> String {
    let name: Substring = text.trimmingPrefix("*.").trimmingPrefix(".")
    guard Address.isHost(name) else {
      throw refusal("must list hosts or domains, such as example.com, with no scheme, port or path.")
    }
    return name.lowercased().filter { $0 != "[" && $0 != "]" }
  }

  /// A path below the backend's URL, with the call's placeholder if it has one. Some calls take a whole URL.
  func urlPath(of call: BackendSettings.Call) throws -> String {
    if call.mayBeElsewhere, !text.hasPrefix("/") {
      let base: Substring = text.prefix { $0 != "?" }
      _ = try Value(key: key, text: String(base), place: place).webAddress(
        like: "/token or https://id.example.com/token")
      guard base == text || text.dropFirst(base.count).isASCIIWord(with: Address.pathPunctuation + "?") else {
        throw refusal("has a query with a space, a # or a character outside ASCII. Write those as %XX.")
      }
      return text
    }
    let parts: [Substring] =
      call.placeholder.map { text.split(separator: $0, omittingEmptySubsequences: false) } ?? [text[...]]
    guard text.hasPrefix("/"), parts.joined().isASCIIWord(with: Address.pathPunctuation + "?"),
      parts.count == (call.placeholder == nil ? 1 : 2)
    else {
      throw refusal(
        "must be a path below the url that starts with /\(call.placeholder.map { " and has \($0) once" } ?? "")."
      )
    }
    return text
  }

  /// Text that can stand in a header. No message repeats it.
  func headerText() throws -> String {
    guard text.utf8.allSatisfy({ (0x20...0x7e).contains($0) }) else {
      throw refusal("may hold only printable ASCII.")
    }
    return text
  }

  func proxy() throws -> Secret {
    guard let address = Address(text), address.path.isEmpty, address.port != nil,
      ["http", "https", "socks5", "socks5h"].contains(address.scheme)
    else {
      throw refusal(
        "must look like http://[user:password@]host:port, or the same with https, socks5 or socks5h. "
          + "Write special characters in the password as %XX.")
    }
    return Secret(text: text)
  }

  /// SHA-256 digests of public keys, in base64, with or without curl's prefix.
  func pins() throws -> [Bytes] {
    try words.enumerated().map { index, word in
      guard ["", "sha256/", "sha256//"].contains(word.dropLast(44).lowercased()),
        let digest = Bytes(base64: String(word.suffix(44))), digest.count == 32
      else {
        throw refusal("has a bad entry at position \(index + 1). Each is sha256// and 44 base64 characters.")
      }
      return digest
    }
  }

  func certificateFile() throws -> String {
    let (path, contents) = try file()
    // libcurl reads this file itself, as bytes.
    guard contents.contains("CERTIFICATE-----".utf8) else {
      throw refusal("names \(path.quoted), which holds no PEM certificate. Convert it with \"openssl x509\".")
    }
    return path
  }

  private func webAddress(like example: String) throws -> Address {
    guard !text.contains("@") else { throw refusal("cannot hold a user name or password.") }
    guard let address = Address(text), address.scheme == "https" || address.scheme == "http" else {
      throw refusal("must look like \(example): in ASCII, and with no spaces, query or fragment.")
    }
    guard address.scheme == "https" || address.isLoopback else {
      throw refusal("must start with https://. Plain http is only for localhost, 127.x.x.x and [::1].")
    }
    return address
  }
}
