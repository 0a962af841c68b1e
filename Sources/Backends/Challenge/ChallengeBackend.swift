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
    if answer.isRefusal {
      throw ThumblatchError(
        .signInRequired, answer.explaining("The server refused the sign-in. Check the user and password."))
    }
    let issued: ChallengeTokens = try answer.success()
    guard !issued.wantsSecondFactor else {
      throw ThumblatchError(
        .signInRequired,
        "This account asks for a two-factor code, which thumblatch cannot send. Use an account without one.")
    }
    return try issued.tokens(in: answer, keeping: nil)
  }

  public func refresh(_ login: KeptLogin) async throws -> Tokens {
    let answer: Answer = try await send(
      login.refresh, to: LoginKind(notes: login.notes) == .key ? .authRefresh : .refresh, access: nil)
    if answer.status == 401 || answer.code == "DEVICE_NOT_REGISTERED" {
      throw ThumblatchError(.signInRequired, answer.explaining("The server ended the login. Sign in again."))
    }
    return try answer.success(ChallengeTokens.self).tokens(in: answer, keeping: login.refresh)
  }

  public func signOut(_ login: KeptLogin, access: Secret?) async throws {
    var answer: Answer? = nil
    do {
      answer = try await send(login.refresh, to: .logout, access: access)
    } catch is AccessTokenRefused {}
    if let answer, answer.status != 401 { return try answer.requireSuccess() }
    // The call needs an access token, and after a lock or a restart the device has none.
    do {
      let last: Tokens = try await refresh(login)
      try await send(last.refresh, to: .logout, access: last.access).requireSuccess()
    } catch let error as ThumblatchError where error.code == .signInRequired {}
  }

  private func send(_ refresh: Secret, to call: BackendSettings.Call, access: Secret?) async throws -> Answer
  {
    try await connection.ask(
      .post(.json(RefreshRequest(refreshToken: SecretText(refresh)))), call, access: access, hiding: [refresh]
    )
  }
}

/// `ChallengeAPI.Tokens`, read so that an odd member cannot cost a rotated token.
struct ChallengeTokens: Decodable {
  private let accessToken: Lenient<SecretText>?
  private let refreshToken: SecretText?
  private let accessTokenExpiresAt: Lenient<String>?
  private let registerOtp: Lenient<Bool>?

  var wantsSecondFactor: Bool { registerOtp != nil && accessToken == nil }

  func tokens(in answer: Answer, keeping earlier: Secret?) throws -> Tokens {
    try Tokens(
      access: accessToken?.value?.secret, refresh: refreshToken?.secret, earlier: earlier,
      expiresIn: answer.seconds(until: accessTokenExpiresAt?.value).map { Double(max($0, 0)) },
      serverTime: answer.response.date)
  }
}

extension Answer {
  /// A 404 from the backend itself, and not from something in front of it.
  var isNotFound: Bool { status == 404 && isReadable }

  /// This dialect also says `success: false` inside `data`.
  var isAccepted: Bool { isSuccess && (try? body(ChallengeAPI.Done.self))?.success != false }

  func requireSuccess() throws(ThumblatchError) {
    guard isAccepted else { throw serverError }
  }

  func success<Body: Decodable>(_ type: Body.Type = Body.self) throws(ThumblatchError) -> Body {
    try requireSuccess()
    return try body()
  }

  /// By the server's own clock, because ours may be wrong.
  func seconds(until time: String?) -> Int64? {
    guard let then = time.flatMap(WallClock.unixSeconds(parsing:)), let now = response.date else {
      return nil
    }
    return then - now
  }
}
