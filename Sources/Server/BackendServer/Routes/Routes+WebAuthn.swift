extension Routes {
  /// The `webauthn` dialect.
  func webAuthn(_ logins: Logins, vouchers: Vouchers) throws -> [Route] {
    let receiptKey: ReceiptKey = try database.transaction { try ReceiptKey(in: $0) }
    let credentials = Credentials(
      database: database, party: settings.party, managers: settings.managers, receiptKey: receiptKey,
      vouchers: vouchers)
    let payments = Payments(database: database, managers: settings.managers, receiptKey: receiptKey)
    let joinedLogin: Authentication<Login> = .payingLogin.requiring { [joinedOnly] in
      try joinedOnly.check($1, in: $2)
    }
    let payer: Authentication<Login> = .payingLogin.requiring(joinedOnly.checkPayment)
    let base: String = Self.base
    return [
      Route(
        "POST", "\(base)/mobile/auth/login", for: .anyone, logins.webAuthnLogin,
        Operation(
          "Sign in by password.", cost: RateLimit.passwordCost, takes: .passwordSignIn, gives: .timedTokens)),
      Route(
        "POST", "\(base)/mobile/auth/refresh", for: .anyone, logins.webAuthnRefresh,
        Operation("Exchange a refresh token.", takes: .refresh, gives: .timedTokens)),
      Route(
        "GET", "\(base)/biometric/register/options", for: .passwordLogin,
        .writing(credentials.registrationOptions),
        Operation(
          "Get WebAuthn creation options.",
          gives: .object([
            "challenge": .binary, "rp": .object(["id": .text, "name": .text]),
            "user": .object(["id": .binary, "name": .text, "displayName": .text]),
            "pubKeyCredParams": .list(of: .object(["type": .text, "alg": .integer])), "timeout": .integer,
            "attestation": .text, "authenticatorSelection": .object(["userVerification": .text]),
          ]))),
      Route(
        "POST", "\(base)/biometric/register/verify", for: .passwordLogin, .inSteps(credentials.register),
        Operation(
          "Register a credential.",
          takes: .object([
            "id": .binary, "rawId": .binary, "type": .word(["public-key"]),
            "response": .object(["clientDataJSON": .binary, "attestationObject": .binary]),
            "deviceName?": .text, "platform?": .text,
          ]), gives: .object(["enrollmentId": .text, "credentialId": .binary]))),
      Route(
        "GET", "\(base)/biometric/auth/options", for: .payingLogin, .writing(credentials.assertionOptions),
        Operation(
          "Get WebAuthn request options.",
          gives: .object([
            "challenge": .binary, "rpId": .text, "userVerification": .text, "timeout": .integer,
            "thumblatchReceiptKey": .text,
            "allowCredentials": .list(
              of: .object(["id": .binary, "type": .text, "transports": .list(of: .text)])),
          ]))),
      Route(
        "POST", "\(base)/biometric/auth/verify", for: joinedLogin, .writing(credentials.approve),
        Operation(
          "Exchange an assertion with an envelope for a token that pays it.",
          takes: .object([
            "id": .binary, "rawId": .binary, "type": .word(["public-key"]),
            "response": .object([
              "clientDataJSON": .binary, "authenticatorData": .binary, "signature": .binary,
              "userHandle?": .binary,
            ]),
          ]), gives: .object(["verificationToken": .text, "verified": .flag]))),
      Route(
        "GET", "\(base)/biometric/enrollments", for: .login, .reading(credentials.list),
        Operation(
          "List the account's credentials.",
          gives: .object([
            "enrollments": .list(
              of: .object([
                "id": .text, "device_name?": .text, "platform?": .text, "is_active": .flag,
                "enrolled_at": .time,
              ]))
          ]))),
      Route(
        "DELETE", "\(base)/biometric/enrollments/*", for: .login, .pushing(credentials.revoke),
        Operation("Revoke a credential.")),
      Route(
        "POST", "\(base)/user/topup", for: payer, .inSteps(payments.topUp),
        Operation(
          "Pay, once for each key.", headers: ["Idempotency-Key": .name(upTo: 128)],
          takes: Shape.object([
            "amount": .number, "recipientPhone": .text, "verificationToken?": .text, "pin?": .text,
          ]).meaning("Each of the envelope's fields is a further member."), gives: .payment)),
      Route(
        "POST", "\(base)/user/refund", for: payer, .inSteps(payments.refund),
        Operation(
          "Give back all or part of a top-up, once for each key.",
          headers: ["Idempotency-Key": .name(upTo: 128)],
          takes: Shape.object([
            "amount": .number, "recipientPhone": .text, "refundOf": .text, "verificationToken": .text,
          ]).meaning("Each of the envelope's fields is a further member."), gives: .outcome)),
      Route(
        "GET", "\(base)/user/topup/*", for: .payingLogin, .reading(payments.outcome),
        Operation("Look a payment up by its key.", parameter: "key", gives: .outcome)),
      Route(
        "GET", "\(base)/user/purchases", for: .payingLogin, .reading(payments.history),
        Operation(
          "List the account's payments, newest first.",
          query: [
            "page": .count(upTo: 1_000_000), "limit": .count(upTo: 100), "status": .paymentStatus,
            "dateFrom": .day, "dateTo": .day,
          ], gives: .object(["purchases": .list(of: .payment), "page": .integer, "limit": .integer]))),
    ]
  }
}

extension Shape {
  fileprivate static let timedTokens: Shape = .object([
    "accessToken": .text, "refreshToken": .text, "expiresIn": .integer,
  ])
  fileprivate static let day: Shape = Shape.text.meaning("UTC, as 2026-12-25 or 2026-12-25T10:00:00Z.")
}
