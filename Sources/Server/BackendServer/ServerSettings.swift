import BackendWire
import HTTP
import HTTPServer
import ThumblatchModel

/// What the administrator chooses about a server, checked.
public struct ServerSettings: Sendable {
  let address: ListenAddress
  let party: RelyingParty
  let accessTokenLifetime: Duration
  let signedForm: SignedForm
  /// The names by which devices reach it, as `DeviceAPI.audience` writes them.
  let hosts: Set<String>
  let push: PushSettings
  let rateLimit: RateLimit
  /// Whether only devices that joined with a code may register, pay and confirm.
  public var isJoinedOnly: Bool = false
  public var managers: ManagerRule = ManagerRule()
  public var auditRetention: AuditRetention = .usual

  public init(
    listen: String, rpID: String, origin: String?, accessTokenLifetime: Duration, signedForm: SignedForm,
    otherHosts: [String], push: PushSettings, rateLimit: RateLimit
  )
    throws(ThumblatchError)
  {
    let labels: [Substring] = rpID.split(separator: ".", omittingEmptySubsequences: false)
    guard
      labels.allSatisfy({ !$0.isEmpty && $0.allSatisfy("abcdefghijklmnopqrstuvwxyz0123456789-".contains) })
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(rpID.quoted) is not a relying party id. Give a domain name in lower case, such as pay.example.com."
      )
    }
    let origin: String = origin ?? "https://\(rpID)"
    let parts: [Substring] = origin.split(separator: "/", omittingEmptySubsequences: false)
    guard parts.count == 3, ["https:", "http:"].contains(parts[0]), parts[1].isEmpty, !parts[2].isEmpty else {
      throw ThumblatchError(
        .invalidRequest,
        "\(origin.quoted) is not an origin. Give a scheme and a host with no path, such as https://\(rpID).")
    }
    guard (.seconds(1)...TokenIssuer.refreshLifetime).contains(accessTokenLifetime) else {
      throw ThumblatchError(
        .invalidRequest,
        "The access token lifetime must be from 1s to \(TokenIssuer.refreshLifetime.spelled).")
    }
    address = try ListenAddress(parsing: listen)
    party = RelyingParty(id: rpID, origin: origin)
    self.accessTokenLifetime = accessTokenLifetime
    self.signedForm = signedForm
    var hosts: Set<String> = [rpID, address.host.lowercased()]
    for other in otherHosts { hosts.insert(try Self.host(other)) }
    self.hosts = hosts
    self.push = push
    self.rateLimit = rateLimit
  }

  private static func host(_ text: String) throws(ThumblatchError) -> String {
    let bare: String = text.trimmed.lowercased().filter { $0 != "[" && $0 != "]" }
    let isIPv6: Bool = bare.count { $0 == ":" } > 1 && bare.allSatisfy("0123456789abcdef:.".contains)
    guard
      isIPv6
        || bare.split(separator: ".", omittingEmptySubsequences: false).allSatisfy({
          String($0).isPlainName(limit: 63)
        })
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not a host. Give a name or an address with no scheme or port, such as pay.example.com."
      )
    }
    return bare
  }
}

/// What the administrator chooses about pushes, checked.
public struct PushSettings: Sendable {
  let bases: Set<PushBase>
  let token: Secret?
  let keepalive: Duration
  let mostStreams: Int

  public init(bases: [String], token: Secret?, keepalive: Duration, mostStreams: String) throws {
    self.bases = Set(
      try bases.map { text in
        guard let base = PushBase(text.trimmed) else {
          // It may hold a password, so it is not repeated.
          throw ThumblatchError(
            .invalidRequest,
            "A push base must be an http or https URL with no user or query, such as https://ntfy.example.com."
          )
        }
        return base
      })
    guard token == nil || self.bases.count == 1 else {
      throw ThumblatchError(
        .invalidRequest, "A push token needs exactly one push base, so that no other server sees it.")
    }
    guard token?.bytes.isVisibleASCII ?? true else {
      throw ThumblatchError(.invalidRequest, "The push token may hold only printable ASCII, without spaces.")
    }
    // Clients take 100 s of silence for a dead stream.
    guard (.seconds(1)...Duration.seconds(90)).contains(keepalive) else {
      throw ThumblatchError(.invalidRequest, "The keepalive interval must be from 1s to 90s.")
    }
    guard let count = Int(mostStreams.trimmed), count >= 0 else {
      throw ThumblatchError(
        .invalidRequest,
        "\(mostStreams.quoted) is not a number of streams. Give a whole number, such as 5000.")
    }
    self.token = token
    self.keepalive = keepalive
    self.mostStreams = count
  }
}
