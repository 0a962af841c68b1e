import Gatekeeper
import TestSupport
import Testing
import ThumblatchModel

@Suite struct GrantTests {
  @Test func aTicketRedeemsOnce() throws {
    let (till, deed) = (Till(unlockedBy: ana), release(try Policy()))
    till.ask(deed)
    till.touch(ana)
    let terms = try till.redeem()
    #expect(terms.deed == deed && terms.caller == app && terms.proofs.map(\.method) == [.finger])
    #expect(failure { _ = try till.redeem() } == .notPermitted)
  }

  @Test func aLockASwitchOrANewFingerVoidsTicketsAndTerms() throws {
    let events: [((Till) -> Void, ErrorCode?)] = [
      ({ $0.send(.lock) }, .locked), ({ $0.pass(300) }, .locked), ({ $0.unlock(ana) }, .locked),
      ({ $0.profiles[ana]?.setEpoch += 1 }, .enrollmentChanged), ({ $0.profiles[bo]?.setEpoch += 1 }, nil),
    ]
    for (event, code) in events {
      let (till, deed) = (Till(unlockedBy: ana), release(try Policy(reuse: .session)))
      till.ask(deed)
      let terms = try till.redeem()
      till.ask(deed)
      let call = till.lastCall
      event(till)
      #expect(failure { try till.gate.confirm(terms) } == code)
      #expect(failure { _ = try till.redeem(call) } == code)
    }
  }

  @Test func aScanCountsOnlyForThePromptThatArmedIt() throws {
    let till = Till()
    till.ask(.unlock(ana))
    let stale = try #require(till.scan).id
    till.cancel()
    till.ask(.unlock(ana))
    till.send(.scanned(stale, .success(ana)))
    till.send(.scanned(stale, .success(nil)))
    #expect(till.outcome() == "open" && till.misses(.finger(ana)) == 0)
    #expect(till.report(.success(bo)) == "open" && till.misses(.finger(ana)) == 1)
  }

  @Test func joiningDoesNotProlongAPrompt() {
    let till = Till()
    till.ask(.unlock(ana))
    till.pass(29)
    #expect([till.ask(.unlock(bo)), till.ask(.unlock(ana))] == ["busy", "open"])
    till.pass(1)
    #expect([till.outcome(of: 1), till.outcome()] == ["timed_out", "timed_out"] && till.scan == nil)
  }

  @Test func fingerAndPINMustBeOnePersons() {
    let till = Till(unlockedBy: ana)
    till.ask(.verify(.fingerAndPIN, role: .manager, holder: nil))
    #expect(till.touch(mia) == "open" && till.type(moe) == "right" && till.outcome() == "open")
    #expect(till.touch(moe) == "granted")
  }

  @Test func aQuorumNeedsDistinctHoldersOfTheRole() throws {
    let till = Till(unlockedBy: ana)
    #expect(till.ask(release(try Policy(quorum: Quorum(count: 3, role: .manager)))) == "not_permitted")
    till.ask(release(try Policy(proof: .fingerOrPIN, quorum: Quorum(count: 2, role: .manager))))
    #expect([till.touch(mia), till.touch(mia), till.touch(tess)] == ["open", "open", "open"])
    #expect([till.type(ana), till.type(mia), till.outcome()] == ["not_permitted", "right", "open"])
    // What mia showed is void once her fingers change.
    till.profiles[mia]?.setEpoch += 1
    #expect([till.touch(moe), till.touch(mia)] == ["open", "granted"])
    #expect(try till.redeem().proofs.map(\.operator) == [moe, mia])
  }

  @Test func aRateLimitSlidesAndCountsEveryJoinedCall() throws {
    let till = Till(unlockedBy: ana)
    let deed = release(try Policy(rateLimit: RateLimit(parsing: "2/1m")))
    till.ask(deed)
    till.touch(ana)
    till.pass(20)
    till.ask(deed)
    till.ask(deed)
    #expect(till.touch(ana) == "rate_limited" && till.outcome(of: till.lastCall - 1) == "granted")
    #expect(till.ask(deed) == "rate_limited" && till.retryAfter == 40 && till.scan == nil)
    till.pass(40)
    #expect(till.ask(deed) == "open" && till.touch(ana) == "granted")
    #expect(till.ask(deed) == "rate_limited" && till.retryAfter == 20)
  }

  @Test func anItemIsItsOperatorsAndItsUnixUsers() throws {
    let till = Till()
    #expect(till.ask(release(try Policy(owner: .device, proof: ProofKind.none))) == "granted")
    #expect(till.ask(release(try Policy(owner: .device))) == "locked")
    till.unlock(bo)
    #expect(till.ask(release(try Policy())) == "locked")
    let own = release(try Policy(reuse: .session), of: bo)
    #expect([app, admin, root].map { till.ask(own, by: $0) } == ["granted", "not_permitted", "granted"])
  }

  @Test func aRefusedWeaknessStopsAllButDiagnosisAndRepair() throws {
    let till = Till(unlockedBy: ana) { $0.refused = [.debugger] }
    till.send(.weaknessesFound([.fileAnchor]))
    #expect(till.ask(release(try Policy(reuse: .session))) == "granted")
    till.send(.weaknessesFound([.fileAnchor, .debugger]))
    #expect(failure { _ = try till.redeem() } == .insecureDevice)
    let deeds = [
      .unlock(ana), release(try Policy(owner: .device, proof: ProofKind.none)), .inspect, .maintain(.reset),
    ]
    #expect(
      deeds.map { till.ask($0, by: root) } == ["insecure_device", "insecure_device", "granted", "granted"])
    #expect(till.ask(.maintain(.reset), by: admin) == "not_permitted")
  }

  @Test func groupsDecideACallersStanding() {
    let peers: [(UInt32, Set<UInt32>)] = [(0, []), (7, []), (9, [10, 11]), (9, [10]), (9, [0, 7])]
    let standings = peers.map {
      Caller(user: $0, groups: $1, agentUser: 7, appGroup: 10, adminGroup: 11)?.standing
    }
    #expect(standings == [.owner, .owner, .administrator, .app, nil])
    #expect(Caller(user: 9, groups: [0], agentUser: 7, appGroup: nil, adminGroup: nil) == nil)
  }
}
