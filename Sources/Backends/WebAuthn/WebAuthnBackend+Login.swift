import BackendWire
import HTTP
import ThumblatchModel

extension WebAuthnBackend {
  /// `user` is an email address if it has an @, and otherwise a phone number.
  public func signIn(user: String, password: Secret) async throws -> Tokens {
    guard String(validating: password.bytes, as: UTF8.self) != nil else {
      throw ThumblatchError(.invalidRequest, "The password is not UTF-8 text.")
    }
    let isEmail: Bool = user.contains("@")
    let login = LoginRequest(
      email: isEmail ? user : nil, phoneNumber: isEmail ? nil : user, password: SecretText(password))
    let answer: Answer = try await post(.login, login, access: nil, hiding: [password])
    if (try? answer.body(Issued.self))?.twoFactor?.value == true {
      throw ThumblatchError(
        .signInRequired,
        "This account asks for a two-factor code, which thumblatch cannot send. Use an account without one.")
    }
    if answer.isRefusal {
      throw ThumblatchError(
        .signInRequired, answer.explaining("The server refused the sign-in. Check the user and password."))
    }
    return try tokens(in: answer, keeping: nil)
  }

  /// Throws `sign_in_required` only when the server itself refuses the token.
  ///
  /// Do not cancel it: the server may already have replaced the token.
  public func refresh(_ token: Secret) async throws -> Tokens {
    let answer: Answer = try await post(
      .refresh, RefreshRequest(refreshToken: SecretText(token)), access: nil, hiding: [token])
    if answer.status == 401 || (answer.status == 404 && answer.saysFailure) {
      throw ThumblatchError(.signInRequired, answer.explaining("The server ended the login. Sign in again."))
    }
    return try tokens(in: answer, keeping: token)
  }

  public func signOut(refresh: Secret, access: Secret?) async throws {
    let answer: Answer = try await post(
      .logout, RefreshRequest(refreshToken: SecretText(refresh)), access: access, hiding: [refresh])
    guard answer.isSuccess else { throw answer.serverError }
  }

  private func tokens(in answer: Answer, keeping oldRefresh: Secret?) throws(ThumblatchError) -> Tokens {
    guard answer.isSuccess else { throw answer.serverError }
    let issued: Issued = try answer.body()
    // The access token goes into headers, ours and the apps'.
    guard let access = issued.accessToken?.secret, !access.bytes.isEmpty,
      access.bytes.allSatisfy({ (0x21...0x7e).contains($0) })
    else { throw ThumblatchError(.serverError, "The server's reply has no usable access token.") }
    let newRefresh: Secret? = issued.refreshToken.flatMap { $0.secret.bytes.isEmpty ? nil : $0.secret }
    guard let refresh = newRefresh ?? oldRefresh else {
      throw ThumblatchError(.serverError, "The server's reply has no refresh token.")
    }
    let lifetime: Duration? = Tokens.lifetime(
      of: access, expiresIn: issued.expiresIn?.text.flatMap(Double.init), serverTime: answer.response.date)
    return Tokens(access: access, refresh: refresh, lifetime: lifetime)
  }
}

/// `TokenReply`, read so that an odd hint cannot cost a rotated token.
private struct Issued: Decodable {
  let accessToken: SecretText?
  let refreshToken: SecretText?
  let expiresIn: StringOrNumber?
  let twoFactor: Lenient<Bool>?
}
