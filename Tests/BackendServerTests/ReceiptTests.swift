import BackendWire
import TestSupport
import Testing
import ThumblatchModel

@testable import BackendServer

struct ReceiptTests {
  let fleet: Fixture

  init() throws { fleet = try Fixture() }

  /// Hands in an offline receipt. The key of its payment serves as its hash.
  private func handIn(_ online: Envelope, after previous: String = "", hash: String? = nil) throws
    -> ReceiptRecord
  {
    var envelope = online
    envelope.offline = try JSON.decode(from: JSON.encode(["backend": "", "previous": previous]))
    let receipt = ReceiptRecord(
      hash: hash ?? envelope.id, proof: try fleet.proof(of: envelope), members: envelope.members,
      received: .now)
    let settings = try ServerSettings(
      listen: "127.0.0.1:0", rpID: "localhost", origin: nil, accessTokenLifetime: .seconds(900),
      signedForm: .utf8,
      otherHosts: [], push: PushSettings(bases: [], token: nil, keepalive: .seconds(45), mostStreams: "1"),
      rateLimit: RateLimit(perMinute: nil, header: nil))
    return try fleet.database.transaction { store in
      try ReceiptIntake(in: store, serving: settings).enter(
        ReceiptIntake.Reading(receipt: receipt, refusal: nil), from: store.devices.require(id: "till"),
        in: store,
        at: .now
      ).0
    }
  }

  @Test func aGapIsFlaggedUntilTheMissingReceiptComes() throws {
    #expect(try handIn(envelope("b", "1", counter: 2), after: "a").flags.map(\.kind) == [.gap])
    #expect(try handIn(envelope("a", "1", counter: 1)).flags.isEmpty)
    #expect(
      try ReceiptAdministration(fleet.database).receipts(of: nil, onlyFlagged: true, onlyHeld: false).isEmpty)
    #expect(try handIn(envelope("c", "1", counter: 3), after: "a").flags.map(\.kind) == [.fork])
    #expect(try fleet.balance == "97.00")
  }

  @Test func aRepeatedCounterOrKeyPaysNothingMore() throws {
    #expect(try handIn(envelope("a", "10")).status == .completed)
    let sameCounter = try handIn(envelope("b", "10"), after: "a")
    #expect(sameCounter.status == .pending && sameCounter.flags.map(\.kind) == [.replay])
    #expect(try handIn(envelope("a", "10", counter: 2), after: "b", hash: "c").status == .completed)
    #expect(try handIn(envelope("a", "11", counter: 3), after: "c", hash: "d").status == .failed)
    #expect(try fleet.balance == "90.00")
  }

  @Test(arguments: [(RestoreStore.Kind.account, "ana"), (.device, "till")])
  func whatIsUncoveredAfterARestoreWaitsForACredit(kind: RestoreStore.Kind, id: String) throws {
    try fleet.database.transaction {
      try $0.restores.noteSign(for: kind, id, at: .now + .seconds(-8 * 86_400))
    }
    #expect(try handIn(envelope("a", "150")).status == .failed)
    try fleet.database.transaction { try $0.restores.noteSign(for: kind, id, at: .now) }
    #expect(try handIn(envelope("b", "150", counter: 2), after: "a").status == .pending)
    #expect(try handIn(envelope("c", "150", counter: 3), after: "b").status == .pending)
    let (receipts, accounts) = (ReceiptAdministration(fleet.database), AccountAdministration(fleet.database))
    #expect(failure { _ = try receipts.decide(receipt: "b", release: true) } == .notPermitted)
    #expect(try accounts.credit("ana", amount: "60").balance.decimal == "10.00")

    // A credit does not pay what a device that has since been revoked handed in.
    _ = try DeviceAdministration(fleet.database).revoke(device: "till")
    #expect(try accounts.credit("ana", amount: "200").balance.decimal == "210.00")
    #expect(try receipts.decide(receipt: "c", release: true).status == .completed)
  }

  @Test func aVoidedKeyNeverPays() throws {
    try fleet.database.transaction { try $0.payments.void(key: "a", by: fleet.device, at: .now) }
    #expect(try handIn(envelope("a", "10")).reason?.contains("voided") == true)
    #expect(try fleet.balance == "100.00")
  }

  @Test func aRevokedDevicesReceiptsWaitForTheAdministrator() throws {
    _ = try DeviceAdministration(fleet.database).revoke(device: "till")
    #expect(try handIn(envelope("sale", "10")).status == .pending)
    #expect(
      try handIn(envelope("back", "4", refunding: "sale", counter: 2), after: "sale").status == .pending)
    #expect(try fleet.balance == "100.00")

    let receipts = ReceiptAdministration(fleet.database)
    #expect(failure { _ = try receipts.decide(receipt: "back", release: true) } == .notPermitted)
    #expect(try receipts.decide(receipt: "sale", release: true).status == .completed)
    #expect(failure { _ = try receipts.decide(receipt: "sale", release: true) } == .alreadyExists)
    #expect(try receipts.decide(receipt: "back", release: false).status == .failed)
    #expect(try fleet.balance == "90.00")
  }
}
