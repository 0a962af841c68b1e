import Gatekeeper
import Testing
import ThumblatchModel

struct UnixLoginTests {
  private let user = UnixUser(id: 2000, name: "ana")
  private let till = Till(unlockedBy: ana)

  init() { till.profiles[ana]?.unixUsers = [user: .local] }

  private func login(_ other: UnixUser? = nil, asker: UInt32 = 2000, isRemote: Bool = false) -> Deed {
    .authenticate(UnixLogin(user: other ?? user, service: "sudo", asker: asker, isRemote: isRemote))
  }

  @Test func onlyTheMappedAccountIsAskedForAndOnlyByItselfOrRoot() {
    #expect(till.ask(login(UnixUser(id: 2001, name: "ana")), by: root) == "not_found")
    #expect(till.ask(login(UnixUser(id: 2000, name: "bo")), by: root) == "not_found")
    #expect([app, admin].map { till.ask(login(), by: $0) } == ["not_permitted", "not_permitted"])
    #expect(till.ask(login(asker: app.user), by: root) == "not_permitted")
    #expect(till.ask(login(isRemote: true), by: root) == "not_permitted")
    #expect(till.ask(login(), by: Caller(user: user.id, standing: .app)) == "open")
    #expect([till.type(ana), till.touch(bo), till.touch(ana)] == ["not_permitted", "open", "granted"])
  }

  @Test func aMappingCoversOnlyTheFingersThatRootSaw() {
    let mapping = UnixMapping(user: user, allowsRemote: false, templates: ["a", "b"])
    #expect([["a", "b"], ["b"], ["a", "c"]].map(mapping.reach) == [.local, .local, .suspended])
    till.profiles[ana]?.unixUsers = [user: .suspended]
    #expect(till.ask(login(), by: root) == "enrollment_changed")
  }

  @Test func aUserWhoIsMappedAnewMeanwhileIsNotAuthenticated() {
    till.ask(login(), by: root)
    till.touch(ana)
    till.profiles[ana]?.unixUsers = [:]
    till.profiles[bo]?.unixUsers = [user: .local]
    #expect(throws: ThumblatchError.self) { try till.redeem() }
    #expect(till.ask(login(), by: root) == "open")
    till.profiles[bo]?.unixUsers = [:]
    #expect(till.outcome() == "not_found")
  }

  @Test func itEndsNoPromptEvenOfAnAppThatNobodyAnswers() {
    for _ in 0..<5 {
      till.ask(.verify(.finger, role: nil, holder: nil))
      #expect(till.ask(login(), by: root) == "busy")
      till.cancel()
    }
  }

  @Test func aRemoteLoginNeverHoldsTheReaderAgainstAnApp() {
    till.profiles[ana]?.unixUsers = [user: .anywhere]
    let remote: Deed = login(asker: 0, isRemote: true)
    #expect([till.ask(remote, by: root), till.ask(.unlock(bo))] == ["open", "open"])
    #expect(till.outcome(of: till.lastCall - 1) == "cancelled")
    till.cancel()
    #expect([till.ask(remote, by: root), till.ask(.unlock(nil), isStandby: true)] == ["open", "open"])
    #expect(till.outcome(of: till.lastCall - 1) == "busy")
    #expect(till.ask(remote, by: root) == "busy" && till.gate.isStandingBy)
  }

  /// Through sudo the caller is root. Without it, the user may name any asker.
  @Test(arguments: [true, false], [app, root])
  func aLoopOfLoginsLeavesTheReaderToStandbyAndToOtherAskers(isThroughSudo: Bool, lockScreen: Caller) {
    let own = Caller(user: user.id, standing: .app)
    till.ask(.unlock(nil), by: lockScreen, isStandby: true)
    let outcomes: [String] = (0..<20).map { turn in
      defer { till.pass(30) }
      return till.ask(
        login(asker: isThroughSudo || turn % 2 == 0 ? user.id : 0), by: isThroughSudo ? root : own)
    }
    #expect(outcomes == (0..<20).map { $0 > 3 ? "rate_limited" : "open" })
    #expect(till.effects.contains(.looped(own, .unlocks)) && till.gate.isStandingBy)
    #expect(till.ask(login(asker: 0), by: root) == "open")
    till.cancel()
    till.pass(120)
    #expect(till.ask(login(), by: root) == "open")
  }

  @Test func aChangeThatAlsoLocksTheDeviceStillEndsIt() {
    till.unlock(bo)
    till.ask(login(), by: root)
    var next: [OperatorID: Profile] = till.profiles
    next[bo] = nil
    next[ana]?.setEpoch += 1
    till.profiles = next
    #expect(till.outcome() == "enrollment_changed" && till.gate.sessionOperator == nil)
  }

  @Test func anotherVaultOrARevocationEndsIt() {
    till.ask(login(), by: root)
    till.send(.vaultOpened(2, till.profiles, [:]))
    #expect(till.outcome() == "cancelled")
    till.ask(login(), by: root)
    till.send(.revocationChanged(true))
    #expect(till.outcome() == "device_revoked")
  }

  @Test func itOutlastsALockAndAnAppMayCancelIt() throws {
    till.ask(login(), by: root)
    till.send(.lock)
    #expect(till.touch(ana) == "granted")
    #expect(try till.redeem().proofs.map(\.operator) == [ana])
    #expect(till.gate.sessionOperator == nil)
    till.ask(login(), by: root)
    till.send(.cancel(0, prompt: "\(till.lastCall)", by: app))
    #expect(till.outcome() == "cancelled")
  }

  @Test func itsTouchIsNeitherActivityNorAProofToReuse() throws {
    let secret: Deed = release(try Policy(owner: .operator, proof: .finger, reuse: .within(.seconds(10))))
    let nextLock: Instant? = till.gate.nextDeadline
    till.pass(20)
    #expect([till.ask(login(), by: root), till.touch(ana)] == ["open", "granted"])
    #expect(till.gate.nextDeadline == nextLock)
    #expect(till.ask(secret) == "open")
  }
}
