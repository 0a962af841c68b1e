import Arguments
import BackendServer
import BackendWire
import ThumblatchModel

func listPayments(_ values: Values, _ output: Output) throws {
  let entries: [PaymentEntry] = try AccountAdministration(values.database()).payments(of: values["USER"]).map(
    PaymentEntry.init)
  let headings: [String] = ["TIME", "USER", "STATUS", "AMOUNT", "PAYEE", "APPROVER", "REFERENCE", "KIND"]
  try output.list(entries, of: "payments", headings: headings) {
    [
      $0.time, $0.user, $0.status.rawValue, "\($0.amount) \($0.currency)", $0.payee,
      $0.envelope?.approver ?? "(account PIN)", $0.envelope?.reference ?? $0.key, $0.kind,
    ]
  }
}

private struct PaymentEntry: Encodable {
  let id: String
  let key: String
  let user: String
  let status: PaymentRecord.Status
  let message: String?
  let amount: String
  let currency: String
  let payee: String
  let time: String
  let envelope: Envelope?
  let proof: [String: String]?
  let action: String
  let receipt: Receipt?

  var kind: String {
    action + (envelope?.offline == nil ? "" : ", offline") + (envelope?.manager == nil ? "" : ", co-signed")
  }

  init(_ payment: PaymentRecord) {
    id = payment.id
    key = payment.key
    user = payment.account.name
    status = payment.status
    message = payment.refusal
    amount = payment.amount.decimal
    currency = payment.amount.currency.code
    payee = payment.payee
    time = payment.created.timestamp
    envelope = payment.proof?.envelope
    action = payment.action
    receipt = payment.proof?.receipt
    proof = payment.proof.map {
      [
        "credentialId": $0.credentialID.base64URL, "publicKey": $0.publicKey.pem,
        "clientDataJSON": $0.clientData.base64URL, "authenticatorData": $0.authenticatorData.base64URL,
        "signature": $0.signature.base64URL,
      ]
    }
  }
}
