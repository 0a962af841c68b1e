import ThumblatchModel

/// Who is calling.
extension Call {
  struct Login {
    let account: Account
    let family: Family
  }

  static let accessCookie: String = "accessToken"
  static let refreshCookie: String = "refreshToken"

  var bearerToken: Secret? {
    let words: [Substring] = request.headers["authorization"]?.split(separator: " ") ?? []
    guard words.count == 2, words[0].lowercased() == "bearer" else { return nil }
    return Secret(text: String(words[1]))
  }

  var accessToken: Secret? { bearerToken ?? request.cookie(Self.accessCookie).map(Secret.init(text:)) }

  /// The login whose access token came with the request.
  func login(in store: any Store) throws -> Login {
    guard let accessToken, let (login, expires) = try store.login(withToken: accessToken.hashed, at: now)
    else {
      throw Refusal(.tokenInvalid, "The access token is missing, unknown or revoked. Refresh it or sign in.")
    }
    guard now < expires else {
      throw Refusal(.tokenExpired, "The access token has expired. Refresh it.")
    }
    return login
  }

  func account(in store: any Store) throws -> Account { try login(in: store).account }

  /// For registering a key. If a key could add keys, revoking it would not be the end of it.
  func passwordLogin(in store: any Store) throws -> Login {
    let login: Login = try login(in: store)
    guard login.family.key == nil else {
      throw Refusal(.forbidden, "Registering a key needs the token of a sign-in by password.")
    }
    return login
  }

  /// The key that opened the login.
  func signedLogin(in store: any Store) throws -> (Account, ChallengeKey) {
    let login: Login = try login(in: store)
    guard let key = try login.family.key.flatMap(store.challengeKey(id:)) else {
      throw Refusal(.forbidden, "This call needs the token of a sign-in by key.")
    }
    return (login.account, key)
  }
}
