/// Signing in by password, and the `webauthn` dialect.
extension Operation {
  static let login: Shape = Shape.object(["email?": .text, "phoneNumber?": .text, "password": .text]).meaning(
    "Either email or phoneNumber holds the account's name.")
  static let refresh: Shape = .object(["refreshToken": .text])
  private static let tokens: Shape = .object([
    "accessToken": .text, "refreshToken": .text, "expiresIn": .integer,
  ])
  private static let status: Shape = .word(["completed", "failed"])
  private static let payment: Shape = .object([
    "transactionId": .text, "status": status, "message?": .text, "amount": .number, "currency": .text,
    "balance": .number, "recipientPhone": .text, "createdAt": .time, "action?": .text,
  ])
  static let outcome: Shape = Shape.anyObject.with(
    "anyOf",
    .array([
      payment.json,
      Shape.object(["status": .word(["failed"]), "message": .text]).meaning("A void key.").json,
    ]))
  private static let day: Shape = Shape.text.meaning("UTC, as 2026-12-25 or 2026-12-25T10:00:00Z.")

  static let webAuthnLogin: Operation = Operation(
    "Sign in by password.", cost: RateLimit.passwordCost, takes: login, gives: tokens)
  static let webAuthnRefresh: Operation = Operation(
    "Exchange a refresh token.", takes: refresh, gives: tokens)
  static let registrationOptions: Operation = Operation(
    "Get WebAuthn creation options.", token: .password,
    gives: .object([
      "challenge": .binary, "rp": .object(["id": .text, "name": .text]),
      "user": .object(["id": .binary, "name": .text, "displayName": .text]),
      "pubKeyCredParams": .list(of: .object(["type": .text, "alg": .integer])), "timeout": .integer,
      "attestation": .text, "authenticatorSelection": .object(["userVerification": .text]),
    ]))
  static let registerCredential: Operation = Operation(
    "Register a credential.", token: .password,
    takes: .object([
      "id": .binary, "rawId": .binary, "type": .word(["public-key"]),
      "response": .object(["clientDataJSON": .binary, "attestationObject": .binary]), "deviceName?": .text,
      "platform?": .text,
    ]), gives: .object(["enrollmentId": .text, "credentialId": .binary]))
  static let assertionOptions: Operation = Operation(
    "Get WebAuthn request options.", token: .access,
    gives: .object([
      "challenge": .binary, "rpId": .text, "userVerification": .text, "timeout": .integer,
      "allowCredentials": .list(of: .object(["id": .binary, "type": .text, "transports": .list(of: .text)])),
    ]))
  static let approvePayment: Operation = Operation(
    "Exchange an assertion with an envelope for a token that pays it.", token: .access,
    takes: .object([
      "id": .binary, "rawId": .binary, "type": .word(["public-key"]),
      "response": .object([
        "clientDataJSON": .binary, "authenticatorData": .binary, "signature": .binary, "userHandle?": .binary,
      ]),
    ]), gives: .object(["verificationToken": .text, "verified": .flag]))
  static let listCredentials: Operation = Operation(
    "List the account's credentials.", token: .access,
    gives: .object([
      "enrollments": .list(
        of: .object([
          "id": .text, "device_name?": .text, "platform?": .text, "is_active": .flag, "enrolled_at": .time,
        ]))
    ]))
  static let revokeCredential: Operation = Operation("Revoke a credential.", token: .access)
  static let topUp: Operation = Operation(
    "Pay, once for each key.", token: .access, headers: ["Idempotency-Key": .name(upTo: 128)],
    takes: Shape.object([
      "amount": .number, "recipientPhone": .text, "verificationToken?": .text, "pin?": .text,
    ]).meaning("Each of the envelope's fields is a further member."), gives: payment)
  static let paymentOutcome: Operation = Operation(
    "Look a payment up by its key.", token: .access, parameter: "key", gives: outcome)
  static let paymentHistory: Operation = Operation(
    "List the account's payments, newest first.", token: .access,
    query: [
      "page": .count(upTo: 1_000_000), "limit": .count(upTo: 100), "status": status, "dateFrom": day,
      "dateTo": day,
    ], gives: .object(["purchases": .list(of: payment), "page": .integer, "limit": .integer]))
}
