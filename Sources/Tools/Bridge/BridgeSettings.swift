import FoundationEssentials
import HTTPServer
import ThumblatchModel

public struct BridgeSettings: Sendable {
  public static let defaultAddress: String = "127.0.0.1:7460"

  let address: ListenAddress
  private let isAddressGiven: Bool
  /// As browsers spell them.
  let origins: Set<String>
  /// The agent's socket.
  let agent: String
  let token: BridgeToken
  let metricsToken: BridgeToken?

  /// The tokens are asked for last, so that a wrong command makes no file.
  public init(
    listen: String?, origins written: [String], agent: String, token: () throws -> BridgeToken,
    metricsToken: () throws -> BridgeToken?
  ) throws {
    let wanted: String = listen?.trimmed ?? Self.defaultAddress
    address = try ListenAddress(parsing: wanted.replacing("localhost:", with: "127.0.0.1:"))
    isAddressGiven = listen != nil
    try Self.checkLoopback(address)
    origins = Set(try written.flatMap { $0.split { $0 == "," || $0.isWhitespace } }.map(Self.origin))
    guard !origins.isEmpty else {
      throw ThumblatchError(
        .invalidRequest, "Say which pages may call, with --origin, such as https://till.example.com.")
    }
    self.agent = agent
    self.token = try token()
    self.metricsToken = try metricsToken()
    guard self.metricsToken != self.token else {
      throw ThumblatchError(.invalidRequest, "The metrics token must differ from the pages' token.")
    }
  }

  /// A socket unit's addresses must be on loopback too, and all on one port, which is that of any `--listen`.
  func check(inherited: [ListenAddress]) throws(ThumblatchError) {
    for held in inherited { try Self.checkLoopback(held) }
    let all: [ListenAddress] = inherited + (isAddressGiven ? [address] : [])
    guard Set(all.map(\.port)).count <= 1 else {
      throw ThumblatchError(
        .invalidRequest,
        "The bridge has one port, but was given \(all.map(\.description).joined(separator: " and ")). "
          + "Set it with ListenStream in the socket unit alone.")
    }
  }

  private static func checkLoopback(_ address: ListenAddress) throws(ThumblatchError) {
    guard ["127.0.0.1", "::1"].contains(address.host) else {
      throw ThumblatchError(
        .invalidRequest,
        "The bridge listens only on loopback, not on \(address.description.quoted). Use 127.0.0.1 or [::1].")
    }
  }

  private static func origin(_ text: Substring) throws -> String {
    guard text.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || ":/.-_[]".contains($0)) }),
      let parts = URLComponents(string: text.lowercased()), let scheme = parts.scheme, scheme != "file",
      let host = parts.encodedHost, !host.isEmpty, ["", "/"].contains(parts.path),
      (1...65_535).contains(parts.port ?? 1)
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not an origin. Give a scheme, a host in ASCII and any port, with no path or wildcard, "
          + "such as https://till.example.com or http://localhost:3000.")
    }
    let usualPorts: [String: Int] = ["http": 80, "https": 443]
    guard let port = parts.port, port != usualPorts[scheme] else { return "\(scheme)://\(host)" }
    return "\(scheme)://\(host):\(port)"
  }
}
