import Arguments
import BackendWire
import Fleet
import ThumblatchModel

func listPayments(_ values: Values, _ output: Output) throws {
  let payments: [PaymentRecord] = try Books(path: values.required("database"), create: false)
    .payments(of: values["USER"])
  let rows: [[String]] = payments.map {
    let envelope: Envelope = $0.proof.envelope
    return [
      $0.created.timestamp, $0.account.name, $0.status.rawValue, $0.amount.description, envelope.payee,
      envelope.approver, envelope.reference,
    ]
  }
  let headings: [String] = ["TIME", "USER", "STATUS", "AMOUNT", "PAYEE", "APPROVER", "REFERENCE"]
  try output.result(
    ["payments": payments.map(PaymentEntry.init)],
    text: rows.isEmpty ? "There are no payments." : table(headings, rows))
}

private struct PaymentEntry: Encodable {
  let id: String
  let user: String
  let status: PaymentRecord.Status
  let message: String?
  let amount: String
  let currency: String
  let payee: String
  let time: String
  let envelope: Envelope
  let proof: [String: String]

  init(_ payment: PaymentRecord) {
    id = payment.id
    user = payment.account.name
    status = payment.status
    message = payment.refusal
    amount = payment.amount.decimal
    currency = payment.amount.currency.code
    payee = payment.proof.envelope.payee
    time = payment.created.timestamp
    envelope = payment.proof.envelope
    proof = [
      "credentialId": payment.proof.credentialID.base64URL, "publicKey": payment.proof.publicKey.pem,
      "clientDataJSON": payment.proof.clientData.base64URL,
      "authenticatorData": payment.proof.authenticatorData.base64URL,
      "signature": payment.proof.signature.base64URL,
    ]
  }
}
