import BackendWire
import Configuration
import EventLoop
import HTTP
import Posix
import ThumblatchModel

/// The client of the `challenge` dialect.
@ServiceActor
public final class ChallengeBackend: KeyDirectory {
  /// What opened a login. Each kind is refreshed at its own path, and is good for different calls.
  public enum LoginKind: String, Sendable {
    case password, key

    public init(notes: [String: String]?) { self = notes?["opened_by"].flatMap(Self.init) ?? .password }

    public var notes: [String: String] { ["opened_by": rawValue] }
  }

  public let connection: Connection

  public init(_ connection: Connection) { self.connection = connection }

  public func signIn(user: String, password: Secret) async throws -> Tokens {
    let login = LoginRequest(email: user, phoneNumber: nil, password: SecretText(password))
    let answer: Answer = try await connection.ask(
      .post(.json(login)), .login, access: nil, hiding: [password])
    try answer.requireSignIn()
    return try answer.success(IssuedTokens.self).tokens(keeping: nil, serverTime: answer.response.date)
  }

  public func refresh(_ login: KeptLogin) async throws -> Tokens {
    let answer: Answer = try await send(
      login.refresh, to: LoginKind(notes: login.notes) == .key ? .authRefresh : .refresh, access: nil)
    // The dialect has no codes. The same request would be refused for ever, and one touch makes a new login.
    try answer.requireLiveLogin(endedBy: [200, 400, 403, 404])
    return try answer.success(IssuedTokens.self).tokens(
      keeping: login.refresh, serverTime: answer.response.date)
  }

  public func signOut(_ login: KeptLogin, access: Secret?) async throws {
    try await signOut(login, access: access) { try await send($0, to: .logout, access: $1).requireSuccess() }
  }

  private func send(_ refresh: Secret, to call: BackendSettings.Call, access: Secret?) async throws -> Answer
  {
    try await connection.ask(
      .post(.json(RefreshRequest(refreshToken: SecretText(refresh)))), call, access: access, hiding: [refresh]
    )
  }
}

extension Answer {
  /// A 404 from the backend itself, and not from something in front of it.
  var isNotFound: Bool { status == 404 && isReadable }

  /// By the server's own clock, because ours may be wrong.
  func seconds(until time: String?) -> Int64? {
    guard let then = time.flatMap(WallClock.unixSeconds(parsing:)), let now = response.date else {
      return nil
    }
    return then - now
  }
}
