import BackendWire
import Configuration
import HTTP
import ThumblatchModel

extension WebAuthnBackend {
  /// Refuses a payment that cannot be sent as it would be signed.
  public func check(_ payment: Payment) throws(ThumblatchError) {
    // Some servers match members in any letter case. The round trip also folds the likes of "ſ".
    func folded(_ name: String) -> String { name.uppercased().lowercased() }
    let taken: [String] = (BackendSettings.reservedMembers + [settings.payeeMember]).map(folded)
    if let name = payment.fields.keys.sorted().first(where: { taken.contains(folded($0)) }) {
      throw ThumblatchError(
        .invalidRequest, "A field cannot be called \(name.quoted): the payment itself uses that name.")
    }
  }

  /// Sends the payment once. `isResend` says that an earlier attempt with this key may have arrived, so
  /// the result is never `notSent`.
  public func pay(
    _ payment: Payment, key: String, verificationToken: Secret, access: Secret, isResend: Bool
  ) async -> Delivery {
    func unsent(_ error: ThumblatchError) -> Delivery { isResend ? .unknown(error.message) : .notSent(error) }
    var topUp: HTTPRequest
    do {
      try check(payment)
      let body = try TopUpRequest(
        payment, payeeMember: settings.payeeMember, verificationToken: verificationToken)
      topUp = try request(.topup, posting: body, access: access)
    } catch {
      return unsent(error as? ThumblatchError ?? ThumblatchError(.internal, "The payment cannot be encoded."))
    }
    topUp.headers["Idempotency-Key"] = Secret(text: key)
    do {
      return try await send(topUp, hiding: [verificationToken, access]).delivery(isResend: isResend)
    } catch {
      return error.mayHaveBeenSent ? .unknown(error.error.message) : unsent(error.error)
    }
  }

  /// What the server has on record for a key: `approved`, `declined` or `unknown`, or nil if nothing.
  public func lookUp(key: String, access: Secret) async throws -> Delivery? {
    let path: String = settings.path(of: .topupStatus).replacing("{key}", with: key.percentEncoded)
    let answer: Answer = try await get(path, access: access)
    if answer.status == 404 { return nil }
    guard (200..<300).contains(answer.status) else { throw answer.serverError }
    return try answer.recordedDelivery()
  }
}

extension String {
  fileprivate var percentEncoded: String {
    utf8.map { byte in
      let character = Character(Unicode.Scalar(byte))
      let isPlain: Bool = character.isASCII && (character.isLetter || character.isNumber)
      return isPlain || character == "-" || character == "_" ? String(character) : "%\([byte].hex)"
    }.joined()
  }
}
