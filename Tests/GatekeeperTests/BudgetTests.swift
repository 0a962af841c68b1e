import Gatekeeper
import Testing
import ThumblatchModel

private let day: Double = 86_400

private func at(_ seconds: Double) -> Instant { Instant(sinceBoot: .seconds(seconds)) }

extension Budgets {
  /// Spends one at a time for as long as that is allowed, and returns how many.
  fileprivate mutating func drain(_ resource: Resource, at now: Instant) -> Int {
    var count = 0
    while refusal(of: resource, to: app.user, at: now) == nil {
      spend(1, of: resource, by: app.user, at: now)
      count += 1
    }
    return count
  }

  /// What an app gets that takes all it can, every hour for this many days.
  fileprivate mutating func loop(_ resource: Resource, days: Int) -> Int {
    (0...days * 24).reduce(0) { $0 + drain(resource, at: at(Double($1) * 3600)) }
  }
}

struct BudgetTests {
  @Test(arguments: [
    (Resource.logEntries, 4000, 36), (.tpmWrites, 1000, 1800), (.pins, 2000, 90), (.wrongPINs, 30, 3600),
    (.cancels, 10, 300), (.backendCalls, 1000, 1), (.paymentTries, 200, 10),
  ])
  func aBudgetEndsForOneUserAndComesBack(resource: Resource, atOnce: Int, wait: Int) throws {
    var budgets = Budgets()
    #expect(budgets.drain(resource, at: at(0)) == atOnce)
    let refusal = try #require(budgets.refusal(of: resource, to: app.user, at: at(0)))
    #expect(refusal.code == .rateLimited && [wait, wait + 1].contains(refusal.retryAfter))
    #expect(budgets.refusal(of: resource, to: admin.user, at: at(0)) == nil)
    #expect(budgets.drain(resource, at: at(Double(wait + 1))) == (resource == .backendCalls ? 4 : 1))
    #expect(budgets.drain(resource, at: at(1000 * day)) == atOnce)
  }

  @Test func aLoopLeavesTheTPMFiveYearsAndTheLogSixtyDaysOfABusyTill() {
    var budgets = Budgets()
    #expect(budgets.loop(.tpmWrites, days: 5 * 365) < Budgets.usualTPMLifetime)
    // A payment has a proof, an approval and an outcome. A session has a proof, a lock, and three entries for its token.
    let busyTill = 60 * (1000 * 3 + 300 * 5)
    budgets = Budgets()
    let loop = budgets.loop(.logEntries, days: 60) + budgets.loop(.pins, days: 60)
    #expect(busyTill + loop < Budgets.usualLogSize)
  }

  @Test func aTillThatDoesEverythingByPINAndSignsEachReceiptNeverMeetsItsBudget() {
    var budgets = Budgets()
    for step in 0..<30 * 1000 {
      // It is open for ten hours a day.
      let now = at(Double(step / 1000) * day + Double(step % 1000) * 36)
      let isRefused = Resource.allCases.contains { budgets.refusal(of: $0, to: app.user, at: now) != nil }
      guard !isRefused else { return #expect(!isRefused, "at payment \(step)") }
      if step % 7 == 0 { budgets.notePIN(from: app, wasRight: false, at: now) }
      budgets.notePIN(from: app, wasRight: true, at: now)
      budgets.notePayment(by: app.user, at: now)
      budgets.spend(2, of: .logEntries, by: app.user, at: now)
      if step % 3 == 0 { budgets.notePIN(from: app, wasRight: true, at: now) }
    }
  }

  @Test(arguments: [(Int64(0), 0), (86_400, 48), (-1_000_000_000, 0), (1_000_000_000, 1000)])
  func aRestartGivesBackOnlyWhatTheCalendarHas(secondsOff: Int64, back: Int) throws {
    var (before, after) = (Budgets(), Budgets())
    before.spend(9, of: .tpmWrites, by: app.user, at: at(5))
    #expect(before.toStore(at: at(5), time: 0) == nil)
    _ = before.drain(.tpmWrites, at: at(5))
    let stored = try #require(before.toStore(at: at(5), time: 1_700_000_000))
    after.noteStored(stored, at: at(0), time: 1_700_000_000 + secondsOff)
    #expect(after.toStore(at: at(0), time: 0) == nil && after.drain(.tpmWrites, at: at(0)) == back)
  }

  @Test(arguments: [(100, 9, 4000, 1000), (1_000_000, 300_000, 8000, 3000)])
  func budgetsGrowWithTheLogAndTheTPM(log: Int, tpm: Int, entries: Int, writes: Int) {
    var budgets = Budgets()
    budgets.scale(toLogSize: log, tpmLifetime: tpm)
    #expect(
      [budgets.drain(.logEntries, at: at(0)), budgets.drain(.tpmWrites, at: at(0))] == [entries, writes])
  }

  @Test func rootsPINsAreNeverRefusedAndATouchIsFree() throws {
    #expect(Budgets.resources(forPINFrom: root).isEmpty && !Budgets.resources(forPINFrom: admin).isEmpty)
    let till = Till(unlockedBy: ana)
    let (fresh, reused) = (
      release(try Policy(proof: .fingerOrPIN, reuse: .never)),
      release(try Policy(proof: .fingerOrPIN, reuse: .session))
    )
    till.ask(fresh)
    till.touch(ana)
    #expect(try till.redeem().payer == nil)
    till.ask(fresh)
    till.type(ana)
    #expect(try till.redeem().payer == app.user)
    till.ask(reused)
    #expect(try till.redeem().payer == app.user)
  }

  @Test(
    arguments: [
      (0, 0.0, 0), (1, 0, 300), (3, 299, 1), (3, 300, 0), (8, 300, 0), (9, 86_400, nil),
    ] as [(Int, Double, Int?)])
  func pastTheBudgetAPINIsTakenUnlessItWasMissedLatelyOrCouldBeBlocked(misses: Int, since: Double, wait: Int?)
    throws
  {
    let till = Till()
    for _ in 0..<misses {
      till.pass(900)
      till.ask(.unlock(ana))
      #expect(till.type(ana, .success(false)) == "wrong_pin")
      till.cancel()
    }
    till.pass(since)
    #expect(till.gate.waitForPINPastBudget(of: ana, at: till.now) == wait.map { .seconds($0) })
    #expect(till.gate.waitForPINPastBudget(of: bo, at: till.now) == .zero)
    till.unlock(tess, as: admin)
    till.ask(.administer(.unblock(ana), askOperator: false), by: admin)
    till.send(.changeCommitted(try till.redeem()))
    #expect(till.gate.waitForPINPastBudget(of: ana, at: till.now) == .zero)
  }

  @Test func wrongPINsPastTheBudgetDoNotPutOffItsReturn() {
    var budgets = Budgets()
    for _ in 0..<500 { budgets.notePIN(from: app, wasRight: false, at: at(0)) }
    #expect(budgets.drain(.wrongPINs, at: at(0)) == 0 && budgets.drain(.wrongPINs, at: at(3601)) == 1)
  }

  @Test(arguments: [false, true])
  func wrongPINsAndChangesTogetherLeaveTheTPMFiveYears(changesToo: Bool) {
    var (budgets, writes) = (Budgets(), 0)
    for hour in 0..<5 * 365 * 24 {
      let now = at(Double(hour) * 3600)
      while budgets.mayRevoke(forWrongPINOf: app.user, at: now) {
        budgets.spend(2, of: .tpmWrites, by: app.user, at: now)
        writes += 2
      }
      if changesToo { writes += budgets.drain(.tpmWrites, at: now) }
    }
    #expect((87_000..<Budgets.usualTPMLifetime).contains(writes))
    #expect(changesToo || budgets.drain(.tpmWrites, at: at(5 * 365 * day)) >= 499)
  }

  @Test func anApprovalGivesBackAllTriesAtPayments() {
    var budgets = Budgets()
    _ = budgets.drain(.paymentTries, at: at(0))
    budgets.noteApproval(for: app.user)
    #expect(budgets.drain(.paymentTries, at: at(0)) == 200)
  }

  @Test func repeatsGetOneEntryAnHourAndNoneIsLost() {
    var (repeats, entries) = (Repeats<String>(), [Int]())
    for minute in 0..<150 {
      guard let times = repeats.count("read", at: at(Double(minute) * 60)) else { continue }
      repeats.noteLogged("read", at: at(Double(minute) * 60))
      entries.append(times)
    }
    #expect(entries == [1, 60, 60] && repeats.ended(by: at(150 * 60)).isEmpty)
    #expect(repeats.ended(by: at(240 * 60)).map(\.unlogged) == [29])
  }
}

struct InterruptionTests {
  private static let other = Caller(user: 1002, standing: .app)

  private func repeatedly(_ kind: Interruption, _ times: Int, on till: Till, every seconds: Double = 0) {
    for _ in 0..<times {
      till.pass(seconds)
      till.send(.interrupted(0, kind, by: app))
    }
  }

  @Test(arguments: [
    (9, 0.0, admin, true), (10, 0, admin, false), (50, 9, Self.other, false),
    (50, 0, app, true),
  ])
  func onlyALoopsLockOnAnothersSessionWaits(earlier: Int, gap: Double, opener: Caller, locksAtOnce: Bool) {
    for kind in [Interruption.lock, .background] {
      let till = Till { $0.times.background = .zero }
      repeatedly(kind, earlier, on: till, every: gap)
      till.unlock(tess, as: opener)
      repeatedly(kind, 1, on: till, every: gap)
      #expect((till.gate.sessionOperator == nil) == locksAtOnce)
      #expect(till.gate.nextDeadline == (locksAtOnce ? nil : till.now + .seconds(10)))
      till.pass(10)
      #expect(till.gate.sessionOperator == nil)
      #expect(till.effects.contains(.locked(kind == .lock ? .request : .background, by: app)))
    }
  }

  @Test(arguments: [(0, admin, "cancelled"), (10, admin, "open"), (10, app, "cancelled")])
  func aLoopOnALockedDeviceCancelsOnlyItsOwnPrompt(earlier: Int, asker: Caller, outcome: String) {
    let till = Till()
    repeatedly(.lock, earlier, on: till)
    till.ask(.unlock(tess), by: asker)
    repeatedly(.lock, 1, on: till)
    #expect(till.outcome() == outcome)
  }

  @Test(arguments: [(10.0, true), (60, true), (119, true), (120, false)])
  func aSlowLoopsLockWaitsForTwiceItsGap(gap: Double, isLoop: Bool) {
    let till = Till { $0.times.idle = nil }
    repeatedly(.lock, 11, on: till, every: gap)
    till.unlock(tess, as: admin)
    repeatedly(.lock, 5, on: till, every: gap)
    #expect(till.effects.contains(.looped(app, .locks)) == isLoop)
    till.pass(2 * gap - 1)
    #expect((till.gate.sessionOperator == tess) == isLoop)
    till.pass(1)
    #expect(till.gate.sessionOperator == nil && till.effects.contains(.locked(.request, by: app)))
  }

  @Test(arguments: [1, 3])
  func anAppThatEndsEachOfAnothersSessionsIsNoLoop(presses: Int) {
    let till = Till()
    for _ in 0..<30 {
      till.unlock(ana, as: Self.other)
      repeatedly(.lock, 1, on: till, every: 15)
      #expect(till.gate.sessionOperator == nil)
      repeatedly(.lock, presses - 1, on: till, every: 15)
    }
    #expect(!till.effects.contains(.looped(app, .locks)))
  }

  @Test func foregroundEndsOnlyItsOwnAppsBackground() {
    let till = Till(unlockedBy: ana) { $0.times.background = .seconds(60) }
    till.send(.interrupted(0, .background, by: Self.other))
    till.send(.foreground(by: app))
    till.pass(60)
    #expect(till.effects.last == .locked(.background, by: Self.other))
  }

  @Test(arguments: [(app, Self.other, true), (app, admin, true), (app, app, false), (admin, app, false)])
  func aLoopOfUnlocksLeavesTheReaderToAnothersStandby(asker: Caller, lockScreen: Caller, isRefused: Bool) {
    let till = Till()
    till.ask(.unlock(nil), by: lockScreen, isStandby: true)
    let outcomes = (0..<20).map { _ in
      defer { till.pass(30) }
      return till.ask(.unlock(nil), by: asker)
    }
    #expect(outcomes == (0..<20).map { isRefused && $0 > 3 ? "rate_limited" : "open" })
    #expect(till.effects.contains(.looped(asker, .unlocks)) == isRefused && till.gate.isStandingBy)
    #expect(till.ask(.unlock(ana), by: asker, means: .givenPIN) == "open")
    till.cancel()
    till.pass(120)
    #expect(till.ask(.unlock(nil), by: asker) == "open")
  }

  @Test func aWaitingLockIsNotForALaterSession() {
    let till = Till()
    repeatedly(.lock, 10, on: till)
    till.unlock(tess, as: admin)
    repeatedly(.lock, 1, on: till)
    till.unlock(ana, as: Self.other)
    till.pass(10)
    #expect(till.gate.sessionOperator == ana)
  }

  @Test(arguments: [
    (2, app, Self.other, "busy"), (3, app, Self.other, "open"), (9, app, app, "busy"),
    (9, admin, app, "busy"),
  ])
  func promptsThatNobodyAnswersGiveWay(unanswered: Int, holder: Caller, asker: Caller, outcome: String) {
    let till = Till()
    for _ in 0..<unanswered {
      till.ask(.unlock(ana), by: holder)
      till.pass(30)
    }
    till.ask(.unlock(ana), by: holder)
    #expect(till.ask(.unlock(bo), by: asker) == outcome)
  }
}
