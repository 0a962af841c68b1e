import ThumblatchModel

extension TopUpRequest {
  /// The payment as an app asked for it.
  public init(_ payment: Payment, payeeMember: String, verificationToken: Secret) throws(ThumblatchError) {
    try self.init(payment, payeeMember: payeeMember, token: verificationToken, pin: nil)
  }

  /// The same, for a server that checks a PIN in place of a signature.
  public init(_ payment: Payment, payeeMember: String, pin: Secret) throws(ThumblatchError) {
    try self.init(payment, payeeMember: payeeMember, token: nil, pin: pin)
  }

  private init(_ payment: Payment, payeeMember: String, token: Secret?, pin: Secret?) throws(ThumblatchError)
  {
    try Self.check(fields: payment.fields, payeeMember: payeeMember)
    amount = ExactNumber(payment.money)
    members = payment.fields.merging([payeeMember: payment.payee]) { _, payee in payee }
    verificationToken = token.map(SecretText.init)
    self.pin = pin.map(SecretText.init)
  }
}
