import BackendWire
import HTTPServer
import ThumblatchModel

/// Everything that the server answers.
struct Routes {
  static let base: String = "/api/v1"
  static let challengeBase: String = "\(base)/auth"

  let books: Books
  let settings: ServerSettings
  let hub: PushHub
  let destinations: Destinations
  let metrics: Metrics

  private var joined: JoinedOnly { JoinedOnly(books: books, isOn: settings.isJoinedOnly) }

  func all() throws -> [Route] {
    let issuer = Issuer(accessLifetime: settings.accessTokenLifetime)
    let logins = try Logins(books: books, issuer: issuer)
    let routes: [Route] =
      try monitoring() + webAuthn(logins) + challenge(logins, issuer) + devices() + topics()
      + Receipts(books: books, settings: settings).routes(under: [Self.base, Self.challengeBase])
    let description = Response(status: 200, json: try JSON.encode(OpenAPI.document(of: routes)))
    return try routes + AdminPage(books: books).routes() + [
      Route("GET", "\(Self.base)/openapi.json", { _ in description }, Operation("This description."))
    ]
  }

  /// Two are outside the base, so that a reverse proxy which passes on only that keeps them private.
  private func monitoring() -> [Route] {
    let monitoring = Monitoring(books: books, hub: hub, metrics: metrics)
    return [
      Route("GET", "/healthz", monitoring.health, .health),
      Route("GET", "\(Self.base)/healthz", monitoring.health, .health),
      Route("GET", "/livez", monitoring.liveness, .liveness),
      Route("GET", "/metrics", monitoring.report, .metrics),
    ]
  }

  private func webAuthn(_ logins: Logins) -> [Route] {
    let credentials = Credentials(books: books, party: settings.party, managers: settings.managers)
    let payments = Payments(books: books, managers: settings.managers)
    let base: String = Self.base
    return [
      Route("POST", "\(base)/mobile/auth/login", logins.webAuthnLogin, .webAuthnLogin),
      Route("POST", "\(base)/mobile/auth/refresh", logins.webAuthnRefresh, .webAuthnRefresh),
      Route(
        "GET", "\(base)/biometric/register/options", credentials.registrationOptions, .registrationOptions),
      Route("POST", "\(base)/biometric/register/verify", credentials.register, .registerCredential),
      Route("GET", "\(base)/biometric/auth/options", credentials.assertionOptions, .assertionOptions),
      Route("POST", "\(base)/biometric/auth/verify", joined.guarding(credentials.approve), .approvePayment),
      Route("GET", "\(base)/biometric/enrollments", credentials.list, .listCredentials),
      Route("DELETE", "\(base)/biometric/enrollments/*", credentials.revoke, .revokeCredential),
      Route("POST", "\(base)/user/topup", joined.guardingPayment(payments.topUp), .topUp),
      Route("POST", "\(base)/user/refund", joined.guardingPayment(payments.refund), .refund),
      Route("GET", "\(base)/user/topup/*", payments.outcome, .paymentOutcome),
      Route("GET", "\(base)/user/purchases", payments.history, .paymentHistory),
    ]
  }

  private func challenge(_ logins: Logins, _ issuer: Issuer) -> [Route] {
    let keys = ChallengeKeys(
      books: books, issuer: issuer, form: settings.signedForm, destinations: destinations)
    let confirmations = Confirmations(books: books, form: settings.signedForm)
    let base: String = Self.challengeBase
    return [
      // These three are also `webauthn`'s.
      Route("POST", "\(base)/login", logins.sharedLogin, .sharedLogin),
      Route("POST", "\(base)/refresh", logins.sharedRefresh, .sharedRefresh),
      Route("POST", "\(base)/logout", logins.logout, .logout),
      Route("POST", "\(base)/devices/register/challenge", keys.startRegistration, .startRegistration),
      Route("POST", "\(base)/devices/register/verify", keys.finishRegistration, .finishRegistration),
      Route("POST", "\(base)/mobile/challenge", keys.startLogin, .startLogin),
      Route("POST", "\(base)/mobile/biometric", keys.finishLogin, .finishLogin),
      Route("POST", "\(base)/mobile/refresh", logins.challengeRefresh, .challengeRefresh),
      Route("GET", "\(base)/devices", keys.list, .listKeys),
      Route("PUT", "\(base)/devices/fcm-token", keys.setPushAddress, .setKeyPush),
      Route("DELETE", "\(base)/devices/*", keys.revoke, .revokeKey),
      Route("POST", "\(base)/confirmation/initiate", confirmations.start, .startConfirmation),
      Route("GET", "\(base)/confirmation/pending", confirmations.pending, .pendingConfirmations),
      Route("GET", "\(base)/confirmation/*/status", confirmations.status, .confirmationStatus),
      Route(
        "POST", "\(base)/confirmation/*/verify", joined.guarding(confirmations.approve), .approveConfirmation),
      Route("POST", "\(base)/confirmation/*/reject", confirmations.reject, .rejectConfirmation),
    ]
  }

  private func devices() throws -> [Route] {
    let devices = Devices(
      books: books, nonces: try Nonces(books: books), hosts: settings.hosts, destinations: destinations,
      isJoinedOnly: settings.isJoinedOnly)
    return [Self.base, Self.challengeBase].flatMap { (base: String) -> [Route] in
      [
        Route("POST", base + DeviceAPI.Path.nonce, devices.nonce, .nonce),
        Route("POST", base + DeviceAPI.Path.register, devices.register, .registerDevice),
        Route("POST", base + DeviceAPI.Path.session, devices.session, .deviceSession),
        Route("PUT", base + DeviceAPI.Path.push, devices.setPushAddress, .setDevicePush),
        Route("GET", base + DeviceAPI.Path.orders, devices.orders, .orders),
        Route("POST", base + DeviceAPI.Path.acknowledge, devices.acknowledge, .acknowledge),
        Route("POST", base + "/device/v1/payments/*/settle", Payments(books: books).settle, .settle),
      ]
    } + devices.fleetRoutes
  }

  private func topics() -> [Route] {
    let topics = Topics(hub: hub)
    return [
      Route("POST", "\(Destinations.ownPath)/*", topics.publish, .publish),
      Route("PUT", "\(Destinations.ownPath)/*", topics.publish, .publish),
      Route("GET", "\(Destinations.ownPath)/*/json", topics.subscribe, .subscribe),
    ]
  }
}
