import Accounts
import BackendClients
import EventLoop
import Gatekeeper
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// One request for a payment, checked, and whose it is.
@ServiceActor
struct PaymentIntent {
  let payment: Payment
  let account: BackendAccount
  private let client: WebAuthnBackend
  /// Whom the app wants asked. The gate may insist on a manager.
  let approver: Approver
  private(set) var sensitive: Set<String>

  init(_ request: some PaymentMethod, _ call: Call, accounts: AccountRegistry, catalog: Catalog) throws {
    let payment = try Payment(
      id: request.id, amount: request.amount, currency: request.currency, payee: request.payee,
      fields: request.fields ?? [:], action: request.action ?? .topUp)
    sensitive = Set((request.sensitive ?? []).map(\.trimmed))
    if let stray = sensitive.sorted().first(where: { payment.fields[$0] == nil }) {
      throw ThumblatchError(.invalidRequest, "\(stray.quoted) is named as sensitive, but is no field.")
    }
    guard request.role == nil || request.role == .manager else {
      throw ThumblatchError(.invalidRequest, "The only role that can be asked to approve is manager.")
    }
    account = try accounts.account(request.backend, call).paying(in: catalog)
    guard case .webauthn(let backend) = account.backend else { throw account.lacks("payments") }
    try backend.check(payment, sensitive: sensitive)
    let manager: OperatorID? = try request.manager.map { try catalog.id(named: $0) }
    approver = request.role == nil && manager == nil ? .operator : .manager(manager)
    (self.payment, client) = (payment, backend)
  }

  /// What an earlier try has named as sensitive stays so.
  mutating func keepHiding(after earlier: OutboxEntry?) {
    sensitive.formUnion(earlier?.record.hiddenFields ?? [])
  }

  var backend: WebAuthnBackend { client.hiding(sensitive.compactMap { payment.fields[$0] }) }

  var purpose: String { payment.hiding(sensitive).purpose }

  func flow(_ way: PaymentFlow.Way) -> PaymentFlow {
    PaymentFlow(
      payment, way, wanted: approver, by: account.login.owner, isIdempotent: account.settings.idempotent)
  }
}

extension BackendAccount {
  /// Whether this login is to the account that paid, at the server that was paid at.
  func isThat(of payer: Payer, in catalog: Catalog) -> Bool {
    guard settings.url == payer.url, vouched?.account == payer.vouched?.account else { return false }
    return vouched != nil || item(.login, in: catalog).map { $0.account == payer.account } == true
  }
}
