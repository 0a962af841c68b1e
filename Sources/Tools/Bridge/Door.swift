import HTTPServer

/// Who gets in at a server on loopback.
public struct Door: Sendable {
  private let hosts: Set<String>
  private let origins: Set<String>
  private let token: BridgeToken

  public init(port: UInt16, origins: Set<String>, token: BridgeToken) {
    let names: [String] = ["127.0.0.1", "localhost", "[::1]"]
    hosts = Set(names.map { "\($0):\(port)" } + (port == 80 ? names : []))
    self.origins = origins
    self.token = token
  }

  /// For every request. Another `Host` is a name that somebody has pointed at loopback.
  public func checkAddress(of request: Request) throws(Refusal) {
    guard hosts.contains(request.headers["host"]?.lowercased() ?? "") else {
      throw Refusal(421, .notPermitted, "The Host must be 127.0.0.1, [::1] or localhost, with this port.")
    }
    guard request.headers["origin"].map(origins.contains) ?? true else {
      throw Refusal(403, .notPermitted, "Pages from this origin may not call. It needs an --origin.")
    }
  }

  /// Besides that, for a request that does something.
  public func checkCaller(of request: Request) throws(Refusal) {
    guard request.headers["origin"] != nil else {
      throw Refusal(403, .notPermitted, "A call must have an Origin header.")
    }
    guard token.isShown(in: request) else {
      throw Refusal(401, .notPermitted, "The bridge's token is missing or wrong.")
    }
  }

  /// What lets the page read the response, if it is one of ours.
  func sharing(with request: Request) -> [String: String] {
    guard let origin = request.headers["origin"], origins.contains(origin) else { return [:] }
    return ["Access-Control-Allow-Origin": origin, "Vary": "Origin"]
  }
}
