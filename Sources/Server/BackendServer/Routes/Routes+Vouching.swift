import BackendWire

extension Routes {
  /// The device protocol's calls for people who pay with no password. Only the `webauthn` dialect has payments.
  func vouching(_ issuer: TokenIssuer) -> [Route] {
    let vouching = Vouching(issuer: issuer)
    let payer: Shape = .object(["person": .text, "account": .text])
    return [
      Route(
        "POST", Self.base + DeviceAPI.Path.vouchedLogins, for: .joinedDevice, .writing(vouching.openLogin),
        Operation(
          "Get an access token that pays as a person of the device's site.",
          takes: .object(["payer": payer, "roster?": .integer]),
          gives: .object(["accessToken": .text, "expiresIn": .integer]))),
      Route(
        "POST", Self.base + DeviceAPI.Path.vouchedKeys, for: .joinedDevice, .writing(vouching.registerKey),
        Operation(
          "Register such a person's approval key.",
          takes: .object(["payer": payer, "credential": .binary, "publicKey": .devicePoint]))),
    ]
  }
}
