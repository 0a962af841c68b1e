import BackendWire
import ThumblatchModel

extension Proof {
  /// Refuses an assertion that does not describe a payment.
  init(_ verified: VerifiedAssertion, by enrollment: Enrollment) throws {
    let assertion: ParsedAssertion = verified.assertion
    guard let envelope = assertion.clientData.envelope else {
      throw Refusal(
        .paymentNotSigned,
        "The client data has no \"thumblatch\" envelope, so the assertion approves nothing.")
    }
    try envelope.checkForm()
    self.init(
      credentialID: assertion.credentialID, publicKey: enrollment.credential.publicKey,
      clientData: assertion.clientData.bytes, authenticatorData: assertion.authenticatorData.bytes,
      signature: assertion.signature, envelope: envelope)
  }
}

extension Envelope {
  func money() throws(ThumblatchError) -> Money { try Money(parsing: amount, currency: Currency(currency)) }

  /// The first member in which a top-up departs from what was signed, or nil if it is the same payment.
  func difference(from request: TopUpRequest) throws(ThumblatchError) -> String? {
    let signed = try TopUpRequest(self, verificationToken: nil)
    return request.difference(amount: signed.amount, members: signed.members)
  }

  fileprivate func checkForm() throws {
    func require(_ holds: Bool, _ member: String, _ form: String) throws(Refusal) {
      guard holds else { throw Refusal(.invalidRequest, "The envelope's \"\(member)\" must be \(form).") }
    }
    try require(id.isIdempotencyKey, "id", "1 to 128 letters, digits, - or _")
    try require(action == Self.topUpAction, "action", Self.topUpAction)
    try require(method != .none, "method", "a finger or a PIN")
    try require(UInt64(counter).map(String.init) == counter, "counter", "a whole number in decimal")
    try require(
      previous.isEmpty || Bytes(hex: previous)?.count == 32, "previous", "empty or a SHA-256 in hex")
    try Refusal.checking {
      _ = try Payment(id: reference, amount: amount, currency: currency, payee: payee, fields: fields)
      try TopUpRequest.check(fields: fields)
    }
  }
}

extension TopUpRequest {
  /// The first member in which it departs from these, or nil if there is none.
  func difference(amount other: ExactNumber, members others: [String: String]) -> String? {
    guard amount == other else { return "amount" }
    // By bytes, because `==` takes two Unicode spellings of a text for the same.
    return Set(others.keys).union(members.keys).sorted().first { name in
      others[name].map { Bytes($0.utf8) } != members[name].map { Bytes($0.utf8) }
    }
  }
}

extension String {
  var isIdempotencyKey: Bool { isPlainName(limit: 128) }
}
