import Gatekeeper
import Testing
import ThumblatchModel

private let byManager = Deed.verify(.fingerOrPIN, role: .manager, holder: nil)

extension Till {
  fileprivate convenience init(patientlyUnlockedBy id: OperatorID) {
    self.init(unlockedBy: id) { ($0.times.idle, $0.times.maxSession) = (nil, nil) }
  }

  /// Sits out each wait, and returns them.
  @discardableResult
  fileprivate func miss(_ times: Int, at deed: Deed, against counter: Counter) -> [Int] {
    (0..<times).map { _ in
      if case .pin(let id) = counter {
        ask(deed, means: .pin)
        type(id, .success(false))
      } else {
        ask(deed)
        touch(nil)
      }
      cancel()
      let seconds = wait(counter) ?? 0
      pass(Double(seconds))
      return seconds
    }
  }
}

@Suite struct LockoutTests {
  static let rows: [(Deed, Counter, String)] = [
    (.unlock(ana), .finger(ana), "pin_required"), (byManager, .role(.manager), "pin_required"),
    (.unlock(nil), .device, "name_required"), (.unlock(ana), .pin(ana), "pin_blocked"),
  ]

  @Test(arguments: rows) func waitsDoubleUntilTheTenthMiss(deed: Deed, counter: Counter, atTen: String) {
    let till = Till(patientlyUnlockedBy: ana)
    #expect(till.miss(10, at: deed, against: counter) == [0, 0, 8, 16, 32, 64, 128, 256, 512, 900])
    #expect(Array(till.gate.tallies.counters.keys) == [counter])
    till.pass(86_400)
    #expect(till.ask(deed, means: counter == .pin(ana) ? .pin : .fingerOrPIN) == atTen)
    till.restart()
    #expect(till.gate.standing(of: counter, at: till.now).isExhausted)
  }

  @Test func aWaitLastsToTheSecondAndStartsAgainAfterARestart() {
    let till = Till()
    till.ask(.unlock(ana))
    #expect([till.touch(nil), till.touch(bo), till.touch(nil)] == ["open", "open", "locked_out"])
    till.pass(7)
    #expect(till.ask(.unlock(ana)) == "locked_out" && till.retryAfter == 1)
    till.restart()
    #expect(till.ask(.unlock(ana)) == "locked_out" && till.retryAfter == 8)
    till.pass(8, asleep: true)
    till.restart()
    #expect(till.ask(.unlock(ana)) == "open" && till.misses(.finger(ana)) == 3)
  }

  @Test(arguments: [Counter.finger(mia), .role(.manager), .device, .pin(mia)], [true, false])
  func onlyTheRightProofClearsACounter(counter: Counter, byPIN: Bool) {
    let till = Till(patientlyUnlockedBy: ana)
    let deed: Deed = counter == .device ? .unlock(nil) : counter == .role(.manager) ? byManager : .unlock(mia)
    till.miss(2, at: deed, against: counter)
    let left = [bo, moe, mia].map { id in
      till.ask(.unlock(id))
      _ = byPIN ? till.type(id) : till.touch(id)
      return till.misses(counter)
    }
    switch counter {
    case .device: #expect(left == [0, 0, 0])
    case .role: #expect(left == [2, 0, 0])
    case .finger: #expect(left == [2, 2, 0])
    case .pin: #expect(left == [2, 2, byPIN ? 0 : 2])
    }
  }

  @Test func aSearchIsNoWayRoundAnOperatorsLockout() {
    let till = Till(patientlyUnlockedBy: ana)
    till.miss(10, at: .unlock(mia), against: .finger(mia))
    for deed in [.unlock(nil), byManager] {
      till.ask(deed)
      #expect(till.touch(mia) == "pin_required")
    }
    till.ask(.unlock(mia), means: .pin)
    #expect(till.scan == nil && till.type(mia) == "right" && till.misses(.finger(mia)) == 0)
  }

  @Test func aBlockedPINIsNotLookedAtUntilItIsUnblocked() throws {
    let till = Till(patientlyUnlockedBy: tess)
    till.miss(10, at: .unlock(ana), against: .pin(ana))
    #expect(till.ask(.unlock(ana)) == "open" && till.type(ana) == "pin_blocked")
    till.ask(.administer(.unblock(ana), askOperator: false), by: admin)
    #expect(till.touch(tess) == "granted" && till.misses(.pin(ana)) == 10)
    let terms = try till.redeem()
    #expect(till.misses(.pin(ana)) == 10, "the commit may yet fail")
    till.send(.changeCommitted(terms))
    #expect(till.ask(.unlock(ana), means: .pin) == "open" && till.type(ana) == "right")
  }

  @Test func aWrongPINIsPutDownToWhoeverSentIt() {
    let till = Till()
    till.ask(.unlock(ana), by: app)
    till.type(ana, .success(false), by: admin)
    till.touch(nil)
    let origins = till.effects.compactMap { if case .missed(let miss) = $0 { miss.origin } else { nil } }
    #expect(origins.map(\.sender) == [admin, app] && origins.map(\.asker) == [app, app])
  }

  @Test func theLastTechnicianIsOnlySlowed() {
    let till = Till(patientlyUnlockedBy: ana)
    till.profiles[bo]?.role = .technician
    till.miss(10, at: .unlock(bo), against: .pin(bo))
    #expect(till.miss(70, at: .unlock(tess), against: .pin(tess)).suffix(61).allSatisfy { $0 == 900 })
    #expect(till.ask(.unlock(bo), means: .pin) == "pin_blocked")
    till.profiles[tess] = nil
    #expect(till.ask(.unlock(bo), means: .pin) == "open" && till.type(bo) == "right")
  }

  @Test func aFaultIsNoMiss() {
    let till = Till()
    till.ask(.unlock(ana))
    #expect(till.report(.failure(fault)) == "open" && till.scan == nil)
    till.send(.readerChanged(.ready(searchLimit: 50)))
    #expect(till.scan?.people == [ana])
    #expect(till.type(ana, .failure(fullDisk)) == "storage_failed")
    till.ask(.unlock(ana))
    till.report(.failure(fault))
    till.pass(30)
    #expect(till.outcome() == "reader_unavailable" && till.gate.tallies.counters.isEmpty)
  }

  @Test func proofsAreRefusedWhileMissesCannotBeCounted() {
    let till = Till()
    till.diskError = fullDisk
    till.ask(.unlock(ana))
    #expect(till.touch(nil) == "storage_failed" && till.scan == nil)
    #expect(till.ask(.unlock(ana)) == "storage_failed")
    till.send(.saved(revision: till.gate.tallies.revision, nil))
    #expect(till.ask(.unlock(ana)) == "open" && till.misses(.finger(ana)) == 1)
  }
}
