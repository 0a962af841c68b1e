import ThumblatchModel

public struct AccessToken: Sendable {
  public let value: Secret
  public let type: TokenType
  public let expires: Instant?
  /// The JSON object of an OpenID login's ID token.
  public var claims: String?
  /// From then on it is not handed out.
  let staleAt: Instant

  public init(_ value: Secret, type: TokenType, expires: Instant?, staleAt: Instant) {
    (self.value, self.type, self.expires, self.staleAt) = (value, type, expires, staleAt)
  }

  public func isUsable(replacing refused: Secret?, at now: Instant) -> Bool {
    value != refused && now < staleAt
  }
}

public typealias RefreshID = UInt64

/// Decides which access token is handed out, when a login is refreshed, and what a refresh leaves behind. It is
/// a value with no I/O and no clock.
public struct TokenKeeper {
  public enum Source {
    case held(AccessToken)
    /// Share the outcome of this refresh.
    case join(RefreshID)
    /// Exchange the stored refresh token, store the reply's `successor()`, and `end` the refresh.
    case start(Refresh)
  }

  public struct Refresh: Sendable {
    public let id: RefreshID
    fileprivate let login: ItemKey
  }

  /// What came of sending a refresh token.
  public enum Reply: Sendable {
    case issued(AccessToken, successor: Secret)
    /// The refresh token was replaced, but no usable access token came.
    case spoiled(ThumblatchError, successor: Secret)
    case failed(any Error)

    /// What takes the stored refresh token's place. Nil ends the login. It throws if the vault stays as it is.
    public func successor() throws -> Secret? {
      switch self {
      case .issued(_, let successor), .spoiled(_, let successor): return successor
      case .failed(let error):
        guard (error as? ThumblatchError)?.code == .signInRequired else { throw error }
        return nil
      }
    }

    public var access: Secret? { if case .issued(let token, _) = self { token.value } else { nil } }
  }

  /// A new login on its way to the vault.
  public struct SignIn: Sendable {
    fileprivate let login: ItemKey
    /// The refresh of the login before it. One that starts later reads the vault after the new login.
    fileprivate let superseded: RefreshID?
  }

  public private(set) var held: [ItemKey: AccessToken] = [:]
  private var running: [ItemKey: RefreshID] = [:]
  private var lastRefresh: RefreshID = 0

  public init() {}

  /// Where a caller whom the gate has allowed gets a token that is not `refused`.
  public mutating func source(for login: ItemKey, replacing refused: Secret?, at now: Instant) -> Source {
    if let token = held[login], token.isUsable(replacing: refused, at: now) { return .held(token) }
    // A server takes a second use of one refresh token for theft.
    if let id = running[login] { return .join(id) }
    lastRefresh += 1
    running[login] = lastRefresh
    return .start(Refresh(id: lastRefresh, login: login))
  }

  /// Ends a refresh once the vault has answered. `wasStored` is false if it no longer has that login, and
  /// `termsHold` if the grant that started the refresh is void.
  public mutating func end(_ refresh: Refresh, after reply: Reply, wasStored: Bool, termsHold: Bool)
    -> Result<AccessToken, any Error>
  {
    switch reply {
    case .failed(let error): return end(refresh, with: error)
    case .spoiled(let error, _): return end(refresh, with: wasStored ? error : ThumblatchError.loginChanged)
    case .issued(let token, _):
      guard wasStored, running[refresh.login] == refresh.id else {
        return end(refresh, with: ThumblatchError.loginChanged)
      }
      running[refresh.login] = nil
      if termsHold { held[refresh.login] = token }
      return .success(token)
    }
  }

  /// Ends a refresh that broke off.
  public mutating func end(_ refresh: Refresh, with error: any Error) -> Result<AccessToken, any Error> {
    if running[refresh.login] == refresh.id { running[refresh.login] = nil }
    return .failure(error)
  }

  public func beginSignIn(to login: ItemKey) -> SignIn { SignIn(login: login, superseded: running[login]) }

  /// The vault has the new login, so nobody joins the earlier one's refresh any more.
  public mutating func signedIn(_ signIn: SignIn, with token: AccessToken, termsHold: Bool) {
    if termsHold { held[signIn.login] = token }
    if running[signIn.login] == signIn.superseded { running[signIn.login] = nil }
  }

  public mutating func loginEnded(_ login: ItemKey) { held[login] = nil }

  public mutating func sessionEnded() { held = [:] }
}

extension ThumblatchError {
  fileprivate static let loginChanged: ThumblatchError = ThumblatchError(
    .signInRequired, "The login was ended or replaced during the refresh.")
}
