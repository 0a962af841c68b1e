import ThumblatchAPI
import ThumblatchModel

/// The scenes of a payment without the network, and of its refund, which needs a manager.
extension Story {
  private static let price: String = "6.00"

  func hireManager() throws {
    try kiosk.call(AddOperator(name: Cast.manager.name, role: .manager, newPin: Cast.manager.pin))
    let change: OperatorChange = try kiosk.call(
      Enroll(name: Cast.manager.name, finger: .rightIndex, consent: true), finger: Cast.managersFinger)
    try check(change.fingers == [.rightIndex], "the manager's finger")
  }

  /// Returns the backend's name for the payment.
  func payOffline() throws -> String {
    stage.stopBackend()
    var sale = Approve(id: "demo-offline", amount: Self.price, currency: Cast.currency, payee: Cast.payee)
    try expect(.networkError) { try kiosk.call(sale, finger: Cast.firstFinger) }
    sale.offline = true
    let queued: Approval = try kiosk.call(sale, finger: Cast.firstFinger)
    try check(queued.outcome == .queued && queued.receipt != nil, "a queued payment with its receipt")
    try check(kiosk.call(Status()).outbox.queued == 1, "one payment in the queue")
    try tell(
      "queued_offline",
      "The backend goes away. Her finger approves \(Self.price) \(Cast.currency) offline: the receipt is queued."
    )

    let event: Event = try kiosk.watch(for: .paymentSettled) { try stage.resumeBackend() }
    let settled: Approval = try kiosk.call(sale)
    try check(event.payment == sale.id && settled.outcome == .approved, "the queued payment to settle")
    try tell(
      "settled",
      "The backend returns, and the agent hands the receipt in by itself. The balance is \(settled.balance ?? "")."
    )
    return settled.transactionId ?? ""
  }

  func refund(_ transaction: String) throws {
    let (ana, mia): (String, String) = (Cast.cashier.name, Cast.manager.name)
    let refund: Approval = try kiosk.call(
      Approve(
        id: "demo-refund", amount: Self.price, currency: Cast.currency, payee: Cast.payee,
        fields: ["refundOf": transaction], action: .refund), finger: Cast.managersFinger)
    try check(refund.operator == mia && refund.requestedBy == ana, "an approval that names both")
    try check(refund.balance == Cast.closingBalance, "a balance of \(Cast.closingBalance) again")
    try check(kiosk.call(Status()).operator == ana, "the cashier's session to go on")
    try tell(
      "manager_approved",
      "Refunding it needs a manager. \(mia) co-signs with her finger, and \(ana) stays signed in.")
  }
}
