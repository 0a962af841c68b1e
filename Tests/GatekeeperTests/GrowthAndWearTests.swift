import Gatekeeper
import Testing
import ThumblatchModel

@Suite struct PaymentRetentionTests {
  let rule = PaymentRetention(limit: 100, held: 103, entered: 500)
  let approved = PaymentState.settled(.approved(transactionID: nil, balance: nil))

  func verdict(
    _ state: PaymentState, changedAt: Int = 400, isUnheard: Bool = false, counter: UInt64 = 7,
    confirmed: UInt64? = nil
  ) -> PaymentRetention.Verdict {
    rule.verdict(
      on: state, enteredAtChange: changedAt, isUnheard: isUnheard, counter: counter, confirmed: confirmed)
  }

  @Test func onlyWhatIsOldAndOverGoes() {
    #expect(rule.mostToDrop == 3)
    #expect(verdict(approved) == .dropButKeepID)
    #expect(verdict(approved, changedAt: 401) == .keep)
    #expect(verdict(.unsent) == .drop)
    #expect([verdict(.queued), verdict(.unknown)] == [.keep, .keep])
    #expect(verdict(.settled(.declined(reason: "")), isUnheard: true) == .keep)
  }

  @Test func aPaymentStaysUntilItsBackendHasIt() {
    #expect(verdict(approved, confirmed: 6) == .keep)
    #expect(verdict(approved, confirmed: 7) == .dropButKeepID)
    #expect(verdict(approved, counter: 1, confirmed: 0) == .keep)
  }
}

@Suite struct DamagedUnknownPaymentsTests {
  @Test func refundsWaitForEachOnlyForAWhile() {
    var damaged = DamagedUnknownPayments()
    func holds(_ payments: [String], atMinute minute: Int) -> Bool {
      let now = Instant(sinceBoot: .seconds(minute * 60))
      damaged.note(payments, at: now)
      return damaged.holdsRefunds(at: now)
    }
    let answers: [Bool] = [
      holds(["a"], atMinute: 0), holds(["a"], atMinute: 9), holds(["a"], atMinute: 10),
      holds(["a", "b"], atMinute: 11), holds(["a"], atMinute: 12),
    ]
    #expect(answers == [true, true, false, true, false])
  }
}

@Suite struct AnchorWearTests {
  /// The rate that is warned of at the end of each day.
  func warnings(_ writesByDay: [Int64]) -> [Int64?] {
    var (wear, writes) = (AnchorWear(writes: 0, at: 0), Int64(0))
    return zip(Int64(0)..., writesByDay).map { day, count in
      wear.note(writes: writes, at: day * 86_400)
      writes += count
      return wear.excessiveRate(writes: writes, at: day * 86_400 + 86_399, budget: 100_000)
    }
  }

  @Test func aShopsFirstDayAndASteadyTillAreNoCause() {
    #expect(warnings([200] + Array(repeating: 30, count: 1825)).allSatisfy { $0 == nil })
  }

  @Test func aHighRateIsToldWithinDaysAndForgottenWithinWeeks() {
    let told = warnings(
      Array(repeating: 10, count: 100) + Array(repeating: 600, count: 5) + Array(repeating: 10, count: 30))
    #expect(told[99] == nil && told[101] != nil && told[104] != nil && told[134] == nil)
  }

  @Test func aCalendarThatGoesBackStartsAnew() {
    var wear = AnchorWear(writes: 0, at: 1000 * 86_400)
    wear.note(writes: 5000, at: 0)
    #expect(wear.excessiveRate(writes: 5002, at: 0, budget: 100_000) == nil)
  }
}

@Suite struct RepeatsGrowthTests {
  @Test func whatHappensOnceIsForgottenAndNoCountIs() {
    var repeats = Repeats<Int>()
    let now = Till().now
    repeats.noteLogged(0, at: now)
    #expect(repeats.count(0, at: now) == nil)
    for key in 1...1000 { repeats.noteLogged(key, at: now) }
    let runs = repeats.ended(by: nil)
    #expect(runs.count <= 513 && runs.contains { $0.key == 0 && $0.unlogged == 1 })
  }
}
