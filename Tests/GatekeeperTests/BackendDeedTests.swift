import Gatekeeper
import TestSupport
import Testing
import ThumblatchModel

private let itself = Caller(user: 7, standing: .agent)
private let login = ItemKey(owner: .operator(ana), kind: .login, user: nil, name: "main")

private func payment() throws -> Payment {
  try Payment(id: "1", amount: "5", currency: "EUR", payee: "Bo", fields: [:])
}

private func refresh() throws -> Deed {
  .use(login, try Policy(proof: .fingerOrPIN, reuse: .session), .release)
}

@Suite struct BackendDeedTests {
  @Test func signingForABackendNeedsItsOwnFreshProof() throws {
    let till = Till(unlockedBy: ana)
    for deed in [
      .approve(login, .none, try payment()), .answer(login, .none, digest: [1]), Deed.register(login),
    ] {
      #expect([till.ask(deed), till.ask(deed)] == ["open", "busy"] && till.scan?.people == [ana])
      till.unlock(bo, as: root)
      #expect(till.ask(deed) == "locked")
      till.unlock(ana)
    }
    #expect(till.ask(.answer(login, .finger, digest: [1]), means: .givenPIN) == "not_permitted")
  }

  @Test func theServersPINReplacesOnlyAProofThatAPINCouldMeet() throws {
    let (till, payment) = (Till(unlockedBy: ana), try payment())
    let outcomes = [ProofKind.finger, .fingerAndPIN, .fingerOrPIN].map {
      till.ask(.payByServerPIN(login, $0, payment))
    }
    #expect(outcomes == ["not_permitted", "not_permitted", "granted"])
    till.send(.lock)
    #expect(till.ask(.payByServerPIN(login, .fingerOrPIN, payment)) == "locked")
  }

  @Test func onlyTheAgentSpeaksForTheDeviceAndNoOrderReachesAnAppsItem() throws {
    let till = Till { $0.backendUsers = ["main": [app.user]] }
    for deed in [
      Deed.speakForDevice(backend: "main"), .obey(.lock), .obey(.destroy(login)), .obey(.revokeDevice),
    ] {
      #expect(
        [app, root, itself].map { till.ask(deed, by: $0) } == ["not_permitted", "not_permitted", "granted"])
    }
    let secret = try #require(release(try Policy()).item)
    #expect(till.ask(.obey(.destroy(secret)), by: Caller(user: 0, standing: .agent)) == "not_permitted")
  }

  @Test func pastItsRefreshProofALoginAsksAPersonButTheAgentNeverDoes() throws {
    let (till, deed) = (Till(unlockedBy: ana) { $0.refreshProofs = ["main": .seconds(60)] }, try refresh())
    till.pass(60)
    #expect([till.ask(deed, by: itself), till.ask(deed)] == ["granted", "granted"])
    till.pass(1)
    #expect(till.ask(deed, by: itself) == "locked" && till.scan == nil)
    #expect([till.ask(deed), till.touch(ana), till.ask(deed, by: itself)] == ["open", "granted", "granted"])
  }

  @Test func revocationLocksAndLeavesOnlyUpkeep() throws {
    let (till, open) = (Till(unlockedBy: ana), release(try Policy(owner: .device, proof: ProofKind.none)))
    till.ask(open)
    till.send(.revocationChanged(true))
    #expect(till.effects.last == .locked(.order) && failure { _ = try till.redeem() } == .deviceRevoked)
    let outcomes = [.unlock(tess), open, .inspect, .maintain(.reset)].map { till.ask($0, by: root) }
    #expect(outcomes == ["device_revoked", "device_revoked", "granted", "granted"])
  }
}
