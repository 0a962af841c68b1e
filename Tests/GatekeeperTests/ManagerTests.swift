import Gatekeeper
import Testing
import ThumblatchModel

@Suite struct ManagerTests {
  @Test func theGateItselfRefusesAnOperatorsProofWhereARuleWantsAManagers() throws {
    var rules = ManagerRules()
    (rules.above, rules.actions) = ([try Money(parsing: "5", currency: Currency("EUR"))], [.refund])
    rules.mustBeAnother = true
    let till = Till(unlockedBy: mia) { $0.managerRules = ["main": rules] }
    let key = ItemKey(owner: .operator(mia), kind: .approvalKey, user: nil, name: "main")
    for (amount, currency, action) in [
      ("5.01", "EUR", PaymentAction.topUp), ("1", "JPY", .topUp), ("1", "EUR", .refund),
    ] {
      let payment = try Payment(
        id: "1", amount: amount, currency: currency, payee: "Bo", fields: [:], action: action)
      #expect(till.ask(.approve(key, .fingerOrPIN, payment)) == "not_permitted")
      #expect(till.ask(.approve(key, .fingerOrPIN, payment, by: .manager(nil))) == "open")
      #expect(till.scan?.people == [moe] && till.type(mia) == "not_permitted" && till.touch(moe) == "granted")
      #expect(try till.redeem().proofs.map(\.operator) == [moe] && till.gate.sessionOperator == mia)
    }
  }
}
