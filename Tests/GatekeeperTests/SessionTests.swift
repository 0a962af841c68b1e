import Gatekeeper
import Testing
import ThumblatchModel

@Suite struct SessionTests {
  @Test func idleRunsFromTheLastActivity() {
    let till = Till(unlockedBy: ana)
    till.pass(299)
    till.send(.activity)
    #expect(till.gate.nextDeadline == till.now + .seconds(300))
    till.pass(299)
    #expect(till.gate.sessionOperator == ana)
    // The deadline is checked before the event, so late activity does not save the session.
    till.now = till.now + .seconds(1)
    till.send(.activity)
    #expect(till.effects.last == .locked(.idle) && till.gate.nextDeadline == nil)
  }

  @Test func backgroundRunsFromItsFirstReportUntilForeground() {
    let till = Till(unlockedBy: ana) { $0.times.background = .seconds(60) }
    let toBackground = Gate.Event.interrupted(0, .background, by: app)
    for event in [toBackground, .foreground(by: app), toBackground] {
      till.send(event)
      till.pass(59)
    }
    till.send(toBackground)
    till.send(.activity)
    #expect(till.gate.sessionOperator == ana)
    till.pass(1)
    #expect(till.effects.last == .locked(.background, by: app))

    let strict = Till(unlockedBy: ana) { $0.times.background = .zero }
    strict.send(toBackground)
    #expect(strict.effects.contains(.locked(.background, by: app)))
  }

  @Test func nothingProlongsTheLongestSessionAndItsEndCancelsThePrompt() {
    let till = Till(unlockedBy: ana)
    for _ in 0..<12 * 60 - 1 {
      till.pass(60)
      till.ask(.verify(.finger, role: nil, holder: nil))
      till.touch(ana)
    }
    till.pass(50)
    #expect(till.ask(.verify(.finger, role: nil, holder: nil)) == "open")
    till.pass(10)
    #expect(till.outcome() == "cancelled" && till.scan == nil && till.effects.last == .locked(.maxSession))
  }

  @Test(
    arguments: [
      (0, 1, LockReason.suspend), (60, 60, nil), (60, 61, .suspend), (nil, 299, nil), (nil, 300, .idle),
    ] as [(Int?, Double, LockReason?)])
  func sleep(allowed: Int?, slept: Double, locks: LockReason?) {
    let till = Till(unlockedBy: ana) { $0.times.suspend = allowed.map { .seconds($0) } }
    till.pass(slept, asleep: true)
    #expect(
      till.effects.filter { if case .locked = $0 { true } else { false } }
        == [locks.map { .locked($0) }].compactMap { $0 })
  }

  @Test func aProofIsReusedOnlyForItsKindItsTimeAndItsSession() throws {
    let till = Till(unlockedBy: ana)
    func asks(_ proof: ProofKind, _ reuse: Reuse) throws -> Bool {
      defer { till.cancel() }
      return till.ask(release(try Policy(proof: proof, reuse: reuse))) == "open"
    }
    till.pass(30)
    let afterFinger = try [
      asks(.finger, .never), asks(.finger, .within(.seconds(29))), asks(.pin, .session),
      asks(.fingerAndPIN, .session), asks(.finger, .within(.seconds(30))), asks(.fingerOrPIN, .session),
    ]
    #expect(afterFinger == [true, true, true, true, false, false])
    #expect(try till.redeem().proofs.map(\.isFresh) == [false])

    till.ask(.unlock(ana))
    till.type(ana)
    #expect(try [asks(.finger, .session), asks(.pin, .session)] == [true, false])
    till.ask(.verify(.finger, role: .manager, holder: nil))
    #expect(till.touch(mia) == "granted")
    #expect(try asks(.finger, .session))
    till.profiles[ana]?.setEpoch += 1
    #expect(try asks(.pin, .session))
  }

  @Test func aTechniciansAuthorityLastsFiveMinutesFromTheLastStep() {
    let till = Till(unlockedBy: tess) { $0.times.idle = nil }
    let step = Deed.administer(.remove(bo), askOperator: false)
    #expect(till.ask(step, by: app) == "not_permitted")
    let outcomes = [300, 300, 301].map { seconds in
      till.pass(seconds)
      return till.ask(step, by: admin)
    }
    #expect(outcomes == ["granted", "granted", "open"] && till.scan?.people == [tess])
    till.cancel()
    till.unlock(mia)
    #expect(till.ask(step, by: root) == "not_permitted")
  }

  @Test func removingTheOperatorOrResettingTheirPINLocks() {
    for profile in [nil, Profile(role: .operator, fingers: 1, setEpoch: 1, mustChangePIN: true)] {
      let till = Till(unlockedBy: ana)
      till.profiles[ana] = profile
      #expect(till.effects.last == .locked(.operatorChanged))
    }
  }
}
