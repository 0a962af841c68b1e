import BackendWire

/// The `challenge` dialect.
extension Operation {
  private static let datedTokens: Shape = .object([
    "accessToken": .text, "refreshToken": .text, "accessTokenExpiresAt": .time,
    "refreshTokenExpiresAt": .time,
  ])
  private static let optionalRefresh: Shape = .object(["refreshToken?": .text])
  private static let ceremony: Shape = .object([
    "challenge": .text, "sessionId": .text, "deviceId?": .text, "expiresAt": .time,
  ])
  private static let signature: Shape = Shape.text.meaning("DER ECDSA with SHA-256, in base64.")
  private static let key: Shape = .object([
    "id": .text, "deviceName": .text, "deviceType": .text, "isActive": .flag, "createdAt": .time,
    "lastUsedAt?": .time,
  ])
  private static let done: Shape = .object(["success": .flag])
  private static let state: Shape = .word(ChallengeAPI.ConfirmationState.allCases.map(\.rawValue))
  private static let confirmation: Shape = .object([
    "confirmationId": .text, "actionType": .text, "actionPayload": .anyObject, "status": state,
    "createdAt": .time, "expiresAt": .time, "challenge": .text, "binding": .text,
  ])
  private static let decision: Shape = .object(["success": .flag, "confirmationId": .text, "status": state])

  static let sharedLogin: Operation = Operation(
    "Sign in by password. It also sets the cookies.", cost: RateLimit.passwordCost, takes: login,
    gives: datedTokens)
  static let sharedRefresh: Operation = Operation(
    "Exchange a refresh token, or else the cookie for cookies.", takes: optionalRefresh, needsBody: false,
    gives: Shape.anyObject.with(
      "anyOf", .array([datedTokens.json, Shape.object(["expiresIn": .integer]).json])))
  static let challengeRefresh: Operation = Operation(
    "Exchange a refresh token.", takes: refresh, gives: datedTokens)
  static let logout: Operation = Operation(
    "End the login of the refresh token, or of a Bearer access token.", takes: optionalRefresh,
    needsBody: false)
  static let startRegistration: Operation = Operation(
    "Begin to register a key.", token: .password,
    takes: .object([
      "deviceName": .text, "deviceType": .text, "deviceFingerprint": .text,
      "publicKey": Shape.text.meaning("PEM."), "keyAlgorithm": .word([ChallengeAPI.RegistrationStart.es256]),
    ]), gives: ceremony)
  static let finishRegistration: Operation = Operation(
    "Finish registering a key.", takes: .object(["sessionId": .text, "signedChallenge": signature]),
    gives: .object(["success": .flag, "deviceId": .text, "device": key]))
  static let startLogin: Operation = Operation(
    "Begin to sign in by key.", takes: .object(["deviceFingerprint": .text]), gives: ceremony)
  static let finishLogin: Operation = Operation(
    "Finish signing in by key.",
    takes: .object(["sessionId": .text, "signedChallenge": signature, "rememberMe?": .flag]),
    gives: .object(["success": .flag, "tokens": datedTokens]))
  static let listKeys: Operation = Operation(
    "List the account's keys.", token: .access, gives: .object(["devices": .list(of: key)]))
  static let setKeyPush: Operation = Operation(
    "Set a key's push address.", token: .access, takes: .object(["deviceId": .text, "fcmToken": .text]),
    gives: done)
  static let revokeKey: Operation = Operation("Revoke a key.", token: .access, gives: done)
  static let startConfirmation: Operation = Operation(
    "Ask for a confirmation.", token: .access,
    takes: .object(["actionType": .text, "actionPayload": .anyObject]), gives: confirmation)
  static let pendingConfirmations: Operation = Operation(
    "List the pending confirmations.", token: .key, gives: .object(["confirmations": .list(of: confirmation)])
  )
  static let confirmationStatus: Operation = Operation(
    "Look a confirmation up.", token: .access, gives: confirmation)
  static let approveConfirmation: Operation = Operation(
    "Approve a confirmation.", token: .key,
    takes: .object(["deviceId": .text, "signedChallenge": signature]), gives: decision)
  static let rejectConfirmation: Operation = Operation(
    "Reject a confirmation.", token: .key, takes: .object(["reason?": .text]), needsBody: false,
    gives: decision)
}
