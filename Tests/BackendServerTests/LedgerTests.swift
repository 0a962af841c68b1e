import BackendWire
import Cryptography
import Testing
import ThumblatchModel

@testable import BackendServer

struct LedgerTests {
  let fleet: Fixture

  init() throws { fleet = try Fixture() }

  /// Returns why it was declined, or nil if it was paid.
  private func post(_ envelope: Envelope) throws -> String? {
    try fleet.database.transaction { store in
      try Posting(
        account: store.accounts.require(named: "ana"), key: envelope.id, amount: envelope.money(),
        members: envelope.members, proof: fleet.proof(of: envelope), session: "", device: nil
      ).post(in: store, at: .now).refusal
    }
  }

  @Test func aTopUpMaySpendTheBalanceAndNoMore() throws {
    #expect(try post(envelope("a", "100.01"))?.contains("Insufficient funds") == true)
    #expect(try fleet.balance == "100.00")
    #expect(try post(envelope("b", "100.00")) == nil)
    #expect(try fleet.balance == "0.00")
  }

  @Test func refundsTogetherNeverPassTheirTopUp() throws {
    #expect(try post(envelope("sale", "30")) == nil)
    #expect(try post(envelope("r1", "20", refunding: "sale")) == nil)
    #expect(try post(envelope("r2", "10.01", refunding: "sale"))?.contains("Only 10.00") == true)
    #expect(try post(envelope("r3", "10", refunding: "sale")) == nil)
    #expect(try fleet.balance == "100.00")
  }

  @Test(arguments: [
    ("unknown", "shop", "no completed top-up"), ("declined", "shop", "no completed top-up"),
    ("refund", "shop", "no completed top-up"), ("sale", "other", "another payee"),
  ])
  func aRefundNeedsACompletedTopUpToTheSamePayee(original: String, payee: String, cause: String) throws {
    for earlier in [
      envelope("sale", "30"), envelope("declined", "500"), envelope("refund", "5", refunding: "sale"),
    ] {
      _ = try post(earlier)
    }
    #expect(try post(envelope("r", "1", refunding: original, payee: payee))?.contains(cause) == true)
    #expect(try fleet.balance == "75.00")
  }

  @Test func aManagerMustBeRegisteredOnTheDeviceAndBeSomeoneElse() throws {
    let rule = try ManagerRule(above: ["50.00EUR"], actions: ["refund"], refusesSelf: true)
    let key = try PrivateKey().publicKey()
    func objection(_ envelope: Envelope, manager: String? = nil, from device: String? = "till") throws
      -> String?
    {
      var signed = envelope
      if let manager { (signed.approver, signed.manager) = (manager, Envelope.Manager(publicKey: key)) }
      return try fleet.database.snapshot { [signed] in try rule.objection(to: signed, from: device, in: $0) }
    }
    try fleet.database.transaction { store in
      for name in ["mia", "ANA"] {
        try store.managers.add(ManagerRecord(device: "till", name: name, publicKey: key, registered: .now))
      }
    }
    let large = envelope("a", "50.01")
    #expect(try objection(envelope("a", "50.00")) == nil)
    #expect(try objection(large)?.contains("above") == true)
    #expect(try objection(envelope("a", "1", refunding: "b"))?.contains("each refund") == true)
    #expect(try objection(large, manager: "mia") == nil)
    #expect(try objection(large, manager: "max")?.contains("not registered") == true)
    #expect(try objection(large, manager: "mia", from: "other")?.contains("not registered") == true)
    #expect(try objection(large, manager: "mia", from: nil)?.contains("not registered") == true)
    #expect(try objection(large, manager: "ANA")?.contains("must not be the person") == true)
  }
}
