import Glibc
import HTTPServer
import Synchronization
import ThumblatchModel

/// How many requests one client address may make. It counts in memory, so that a flood costs the database nothing.
public final class RateLimit: Sendable {
  /// For each client, the time when it may make a full minute's requests again. That is at most a minute away, so
  /// only the entries of this minute and the last are kept.
  private struct State {
    var recent: [Bytes: ContinuousClock.Instant] = [:]
    var older: [Bytes: ContinuousClock.Instant] = [:]
    var began: ContinuousClock.Instant = .now
  }

  public static let usualPerMinute: Int = 6000
  /// What a request counts as if it makes the server hash a password.
  static let passwordCost: Int = 20
  private static let period: Duration = .seconds(60)
  private static let mostClients: Int = 100_000

  private let perMinute: Int
  private let header: String?
  /// Without `--rate-limit`, loopback has no limit: a reverse proxy there makes the whole fleet look like one client.
  private let sparesLoopback: Bool
  private let state: Mutex<State> = Mutex(State())

  public init(perMinute text: String?, header: String?) throws(ThumblatchError) {
    guard let count = Int(text?.trimmed ?? String(Self.usualPerMinute)),
      count == 0 || (Self.passwordCost...1_000_000_000).contains(count)
    else {
      throw ThumblatchError(
        .invalidRequest,
        "The rate limit must be a whole number from \(Self.passwordCost) to 1000000000, or 0 for none.")
    }
    if let header, !header.isPlainName(limit: 64) {
      throw ThumblatchError(
        .invalidRequest, "\(header.quoted) is not a header's name, such as X-Forwarded-For.")
    }
    perMinute = count
    self.header = header?.lowercased()
    sparesLoopback = text == nil
  }

  /// The client's IP address.
  func address(of request: Request) -> String? {
    // The proxy adds the last entry. The client can have written any before it.
    let named: Substring? = header.flatMap { request.headers[$0] }?.split(separator: ",").last
    return [named?.trimmed, request.peer].lazy.compactMap { $0.map { String($0.prefix { $0 != "%" }) } }
      .first { Self.network(of: $0) != nil }
  }

  /// A refused request is not counted.
  func admit(_ request: Request, cost: Int) throws(Refusal) {
    let client: Bytes = address(of: request).flatMap(Self.network(of:)) ?? []
    let isLoopback: Bool = client.count == 4 ? client[0] == 127 : client.allSatisfy { $0 == 0 }
    guard perMinute > 0, !(sparesLoopback && isLoopback) else { return }
    let wait: Duration = state.withLock { state in
      let now: ContinuousClock.Instant = .now
      if now - state.began > Self.period || state.recent.count >= Self.mostClients {
        state = State(older: state.recent)
      }
      let whole: ContinuousClock.Instant =
        max(now, state.recent[client] ?? state.older[client] ?? now) + Self.period * cost / perMinute
      let wait: Duration = whole - now - Self.period
      if wait <= .zero { state.recent[client] = whole }
      return wait
    }
    guard wait > .zero else { return }
    let seconds: Int = max(1, wait.secondsRoundedUp)
    throw Refusal(
      .rateLimited, "This address has made too many requests. Try again in \(seconds) s.",
      headers: ["Retry-After": String(seconds)])
  }

  /// An IPv4 address, or the first half of an IPv6 one, since one subscriber can choose any second half.
  private static func network(of address: String) -> Bytes? {
    var bytes = Bytes(repeating: 0, count: 16)
    if inet_pton(AF_INET, address, &bytes) == 1 { return Bytes(bytes.prefix(4)) }
    guard inet_pton(AF_INET6, address, &bytes) == 1 else { return nil }
    let isIPv4: Bool = bytes.starts(with: Bytes(repeating: 0, count: 10) + [0xff, 0xff])
    return Bytes(isIPv4 ? bytes.suffix(4) : bytes.prefix(8))
  }
}
