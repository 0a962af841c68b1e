import Gatekeeper
import Testing
import ThumblatchModel

@Suite struct OfflineQueueTests {
  @Test func aHeldPaymentIsAskedAboutOnceARoundAndDoesNotAge() throws {
    var field = try QueueSimulation(seed: 0)
    func add(_ payment: String, after seconds: Int) throws {
      let moment = OfflineQueue.Moment(boot: "", sinceBoot: .seconds(seconds), calendar: nil)
      let entry = OfflineQueue.Entry(
        payment: payment, backend: "a", money: try field.money(1, "EUR"), made: moment)
      let limits = field.limits
      try field.queue.add(entry, within: limits)
    }
    try add("held", after: 0)
    try add("next", after: 3000)
    #expect(throws: ThumblatchError.self) { try add("late", after: 3001) }
    var round = OfflineQueue.Round(to: "a")
    #expect(field.queue.next(in: &round)?.payment == "held")
    #expect(field.queue.recordAnswer(.undecided, about: "held") == .hold)
    #expect([field.queue.next(in: &round)?.payment, field.queue.next(in: &round)?.payment] == ["next", nil])
    try add("late", after: 3001)
  }
}
