/// The device protocol, the push stream and monitoring.
extension Operation {
  static let deviceProof: Shape = .object([
    "deviceId": .name(upTo: 64), "audience": .text, "nonce": .text, "signature": .binary,
  ])
  static let devicePoint: Shape = Shape.text.meaning("An uncompressed point on P-256, in base64.")
  private static let session: Shape = .object(["deviceToken": .text, "expiresIn": .integer])

  static let nonce: Operation = Operation("Get a nonce for a proof.", gives: .object(["nonce": .text]))
  static let registerDevice: Operation = Operation(
    "Register a device, and tie the login to it.", token: .access,
    takes: .object(["proof": deviceProof, "publicKey": devicePoint, "name?": .text]), gives: session)
  static let deviceSession: Operation = Operation(
    "Open a device's session.", takes: deviceProof, gives: session)
  static let setDevicePush: Operation = Operation(
    "Set the device's push address.", token: .device, takes: .object(["address": .text]))
  static let orders: Operation = Operation(
    "Fetch the pending orders.", token: .device,
    gives: .object([
      "more": .flag, "roster?": .integer,
      "orders": .list(
        of: .object([
          "id": .text, "type": .text, "account?": .text, "publicKey?": devicePoint, "issuedAt": .time,
        ])),
    ]))
  static let acknowledge: Operation = Operation(
    "Acknowledge orders.", token: .device,
    takes: .object(["through": .text, "unsupported?": .list(of: .text)]))
  static let settle: Operation = Operation(
    "Learn what became of a payment, and void its key if none has come.", token: .device, parameter: "key",
    gives: outcome)

  static let publish: Operation = Operation(
    "Publish a message.", parameter: "topic", takesRaw: Content(mediaType: "text/plain", shape: .text),
    needsBody: false,
    givesRaw: .json(
      .object([
        "id": .text, "time": .integer, "expires": .integer, "event": .word(["message"]), "topic": .text,
        "message": .text, "encoding?": .word(["base64"]),
      ])), hasNtfyFailures: true)
  static let subscribe: Operation = Operation(
    "Read a topic, one JSON object a line. Without poll=1 the reply does not end.", parameter: "topic",
    query: [
      "poll": .text, "since": Shape.text.meaning("A message id, a Unix time, a duration, latest or all."),
    ], givesRaw: Content(mediaType: "application/x-ndjson", shape: .text), hasNtfyFailures: true)

  static let health: Operation = Operation("Check the server and its database.")
  static let liveness: Operation = Operation("Check the server alone.")
  static let metrics: Operation = Operation(
    "Read this process's metrics, for Prometheus.", givesRaw: Content(mediaType: "text/plain", shape: .text))
}
