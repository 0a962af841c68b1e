import ThumblatchModel

extension TopUpRequest {
  /// The payment as an app asked for it.
  public init(_ payment: Payment, payeeMember: String, verificationToken: Secret) throws(ThumblatchError) {
    try Self.check(fields: payment.fields, payeeMember: payeeMember)
    amount = ExactNumber(payment.money)
    members = payment.fields.merging([payeeMember: payment.payee]) { _, payee in payee }
    self.verificationToken = SecretText(verificationToken)
    pin = nil
  }
}
