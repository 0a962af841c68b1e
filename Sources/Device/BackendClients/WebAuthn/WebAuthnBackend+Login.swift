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
    if isCookie {
      let others: Bytes = request.headers["Cookie"].map { $0.bytes + "; ".utf8 } ?? []
      request.headers["Cookie"] = Secret(others + "refreshToken=".utf8 + refresh.bytes)
    }
    return try await connection.ask(request, access: access, hiding: [refresh])
  }

  private func tokens(in answer: Answer, keeping earlier: Secret?) throws -> Tokens {
    try answer.requireSuccess()
    let response: HTTPResponse = answer.response
    guard settings.session == .bearer else {
      let access: Cookie? = Cookie("accessToken", in: response)
      return try Tokens(
        access: access?.value, refresh: Cookie("refreshToken", in: response)?.value, earlier: earlier,
        expiresIn: access?.maxAge,
        serverTime: response.date, type: .cookie)
    }
    return try answer.body(IssuedTokens.self).tokens(keeping: earlier, serverTime: response.date)
  }
}

/// One of the session's two cookies. They go to this backend alone, so their domain and path do not matter.
private struct Cookie {
  let value: Secret
  let maxAge: Double?

  /// The last that is set under this name.
  init?(_ name: String, in response: HTTPResponse) {
    guard let header = response.cookies.last(where: { $0.hasPrefix("\(name)=") }) else { return nil }
    let parts: [String] = header.dropFirst(name.count + 1).split(
      separator: ";", omittingEmptySubsequences: false
    ).map(\.trimmed)
    guard let text = parts.first, text.isVisibleASCII else { return nil }
    value = Secret(text: text)
    maxAge = parts.dropFirst().first { $0.lowercased().hasPrefix("max-age=") }.flatMap {
      Double($0.dropFirst(8))
    }
  }
}
