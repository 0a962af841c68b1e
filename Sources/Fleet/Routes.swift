import BackendWire
import HTTPServer

/// Everything that the server answers.
struct Routes {
  static let base: String = "/api/v1"
  private static let challengeBase: String = "\(base)/auth"

  let books: Books
  let settings: ServerSettings
  let hub: PushHub
  let destinations: Destinations

  func all() throws -> [Route] {
    let issuer = Issuer(accessLifetime: settings.accessTokenLifetime)
    let logins = try Logins(books: books, issuer: issuer)
    return try health() + webAuthn(logins) + challenge(logins, issuer) + devices() + topics()
  }

  private func health() -> [Route] {
    ["", Self.base].map { base in
      Route("GET", "\(base)/healthz") { [books] _ in
        _ = try books.snapshot { try $0.account(id: "") }
        return try .ok("The server and its database answer.")
      }
    }
  }

  private func webAuthn(_ logins: Logins) -> [Route] {
    let credentials = Credentials(books: books, party: settings.party)
    let payments = Payments(books: books)
    let base: String = Self.base
    return [
      Route("POST", "\(base)/mobile/auth/login", logins.webAuthnLogin),
      Route("POST", "\(base)/mobile/auth/refresh", logins.webAuthnRefresh),
      Route("GET", "\(base)/biometric/register/options", credentials.registrationOptions),
      Route("POST", "\(base)/biometric/register/verify", credentials.register),
      Route("GET", "\(base)/biometric/auth/options", credentials.assertionOptions),
      Route("POST", "\(base)/biometric/auth/verify", credentials.approve),
      Route("GET", "\(base)/biometric/enrollments", credentials.list),
      Route("DELETE", "\(base)/biometric/enrollments/*", credentials.revoke),
      Route("POST", "\(base)/user/topup", payments.topUp),
      Route("GET", "\(base)/user/topup/*", payments.outcome),
      Route("GET", "\(base)/user/purchases", payments.history),
    ]
  }

  private func challenge(_ logins: Logins, _ issuer: Issuer) -> [Route] {
    let keys = ChallengeKeys(
      books: books, issuer: issuer, form: settings.signedForm, destinations: destinations)
    let confirmations = Confirmations(books: books, form: settings.signedForm)
    let base: String = Self.challengeBase
    return [
      // These three are also `webauthn`'s.
      Route("POST", "\(base)/login", logins.sharedLogin),
      Route("POST", "\(base)/refresh", logins.sharedRefresh),
      Route("POST", "\(base)/logout", logins.logout),
      Route("POST", "\(base)/devices/register/challenge", keys.startRegistration),
      Route("POST", "\(base)/devices/register/verify", keys.finishRegistration),
      Route("POST", "\(base)/mobile/challenge", keys.startLogin),
      Route("POST", "\(base)/mobile/biometric", keys.finishLogin),
      Route("POST", "\(base)/mobile/refresh", logins.challengeRefresh),
      Route("GET", "\(base)/devices", keys.list),
      Route("PUT", "\(base)/devices/fcm-token", keys.setPushAddress),
      Route("DELETE", "\(base)/devices/*", keys.revoke),
      Route("POST", "\(base)/confirmation/initiate", confirmations.start),
      Route("GET", "\(base)/confirmation/pending", confirmations.pending),
      Route("GET", "\(base)/confirmation/*/status", confirmations.status),
      Route("POST", "\(base)/confirmation/*/verify", confirmations.approve),
      Route("POST", "\(base)/confirmation/*/reject", confirmations.reject),
    ]
  }

  private func devices() throws -> [Route] {
    let devices = Devices(
      books: books, nonces: try Nonces(books: books), hosts: settings.hosts, destinations: destinations)
    return [Self.base, Self.challengeBase].flatMap { base in
      [
        Route("POST", base + DeviceAPI.Path.nonce, devices.nonce),
        Route("POST", base + DeviceAPI.Path.register, devices.register),
        Route("POST", base + DeviceAPI.Path.session, devices.session),
        Route("PUT", base + DeviceAPI.Path.push, devices.setPushAddress),
        Route("GET", base + DeviceAPI.Path.orders, devices.orders),
        Route("POST", base + DeviceAPI.Path.acknowledge, devices.acknowledge),
        Route("POST", base + "/device/v1/payments/*/settle", Payments(books: books).settle),
      ]
    }
  }

  private func topics() -> [Route] {
    let topics = Topics(hub: hub)
    return [
      Route("POST", "\(Destinations.ownPath)/*", topics.publish),
      Route("PUT", "\(Destinations.ownPath)/*", topics.publish),
      Route("GET", "\(Destinations.ownPath)/*/json", topics.subscribe),
    ]
  }
}
