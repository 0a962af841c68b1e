import BackendWire
import Configuration
import HTTP
import ThumblatchModel

extension WebAuthnBackend {
  /// `user` is an email address if it has an @, and otherwise a phone number.
  public func signIn(user: String, password: Secret) async throws -> Tokens {
    let isEmail: Bool = user.contains("@")
    let login = LoginRequest(
      email: isEmail ? user : nil, phoneNumber: isEmail ? nil : user, password: SecretText(password))
    let answer: Answer = try await connection.ask(
      .post(.json(login)), .login, access: nil, hiding: [password])
    try answer.requireSignIn()
    return try tokens(in: answer, keeping: nil)
  }

  public func refresh(_ login: KeptLogin) async throws -> Tokens {
    let answer: Answer = try await send(login.refresh, to: .refresh, access: nil)
    try answer.requireLiveLogin(endedBy: [404])
    return try tokens(in: answer, keeping: login.refresh)
  }

  public func signOut(_ login: KeptLogin, access: Secret?) async throws {
    try await signOut(login, access: access) { try await send($0, to: .logout, access: $1).requireSuccess() }
  }

  /// The refresh token travels in the body, or as a cookie.
  private func send(_ refresh: Secret, to call: BackendSettings.Call, access: Secret?) async throws -> Answer
  {
    let isCookie: Bool = settings.session == .cookie
    let body: Secret =
      try isCookie ? Secret(text: "{}") : .json(RefreshRequest(refreshToken: SecretText(refresh)))
    var request: HTTPRequest = try connection.request(.post(body), call, access: access)
    if isCookie { request.addCookie(Secret(Bytes("refreshToken=".utf8) + refresh.bytes)) }
    return try await connection.ask(request, access: access, hiding: [refresh])
  }

  private func tokens(in answer: Answer, keeping earlier: Secret?) throws -> Tokens {
    try answer.requireSuccess()
    let response: HTTPResponse = answer.response
    guard settings.session == .bearer else {
      let cookies: [String: Cookie] = Cookie.all(in: response)
      let access: Cookie? = cookies["accessToken"]
      return try Tokens(
        access: access?.value, refresh: cookies["refreshToken"]?.value, earlier: earlier,
        expiresIn: access?.maxAge,
        serverTime: response.date, type: .cookie)
    }
    return try answer.body(IssuedTokens.self).tokens(keeping: earlier, serverTime: response.date)
  }
}
