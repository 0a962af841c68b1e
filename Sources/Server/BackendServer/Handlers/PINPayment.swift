import BackendWire
import Cryptography
import ThumblatchModel

/// A well-formed top-up that came with the account's right PIN. Only the check makes one.
struct PINPayment: Sendable {
  let payment: Payment

  init(
    _ request: TopUpRequest, key: String, pin: Secret, of account: Account, in database: BackendDatabase,
    at now: Moment
  ) throws {
    var fields: [String: String] = request.members
    guard let payee = fields.removeValue(forKey: TopUpRequest.payeeMember) else {
      throw Refusal(.invalidRequest, "The body needs \(TopUpRequest.payeeMember.quoted).")
    }
    guard key.isIdempotencyKey else {
      throw Refusal(.invalidRequest, "The Idempotency-Key must be 1 to 128 letters, digits, - or _.")
    }
    payment = try Refusal.checking {
      try Payment(
        id: key, amount: request.amount.description, currency: account.balance.currency.code, payee: payee,
        fields: fields
      )
    }
    guard let hash = account.pin else {
      throw Refusal(.pinNotSet, "This account has no PIN. Send a \"verificationToken\".")
    }
    let throttle = Throttle(pinOf: account)
    try database.transaction { try throttle.countAttempt(in: $0, at: now) }
    guard try hash.matches(pin) else { throw Refusal(.pinInvalid, "The PIN is wrong.") }
    try database.transaction(throttle.clear)
  }
}
