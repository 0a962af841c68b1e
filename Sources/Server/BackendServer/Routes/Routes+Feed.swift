import BackendWire

/// What a company's own services read, and the call by which devices hand in approvals for them.
extension Routes {
  func feed() -> [Route] {
    let event: Shape = .object([
      "id": .text, "type": .word(["payment.completed", "payment.failed", "approval.signed"]),
      "timestamp": .time,
      "cursor": .text, "data": .anyObject,
    ])
    let key: Shape = .object([
      "kid": .text, "kty": .text, "crv": .text, "x": .binary, "y": .binary, "alg": .text, "use": .text,
    ])
    let handingIn: [Route] = [Self.base, Self.challengeBase].map { base in
      Route(
        "POST", base + DeviceAPI.Path.approvals, for: .joinedDevice, .writingAfter(ActionApprovals.take),
        Operation(
          "Hand in approvals of actions, with the key that signs them.",
          takes: .object(["publicKey": .text, "after": .text, "tokens": .list(of: .text)]),
          gives: .approvalMark))
    }
    return handingIn + [
      Route(
        "GET", "\(Self.base)/feed", for: .service, .inSteps(Feed(database: database).read),
        Operation(
          "Read the payments and approvals that follow a cursor.",
          query: [
            "cursor": Shape.text.meaning(
              "From the last answer. Without one, the feed is read from its start."),
            "limit": .count(upTo: Feed.mostAtOnce),
          ], gives: .object(["events": .list(of: event), "cursor": .text, "more": .flag]))),
      Route(
        "GET", "\(Self.base)/jwks.json", for: .anyone,
        { [database] in try ActionApprovals.keys($0, in: database) },
        Operation(
          "Get the keys that check the approvals of every joined device that is not revoked.", cost: 20,
          query: ["device": Shape.text.meaning("Only this device's.")],
          givesRaw: .json(.object(["keys": .list(of: key)])))),
    ]
  }
}

extension Shape {
  static let approvalMark: Shape = .object(["key?": .text, "counter": .text, "hash?": .text])
}
