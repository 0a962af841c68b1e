import Gatekeeper
import TestSupport
import Testing
import ThumblatchModel

/// A device that queues, reboots and sends, and two backends behind a network that loses and delays.
private struct Field {
  var random: SeededGenerator
  var limits = OfflineLimits()
  var queue = OfflineQueue()
  var rounds: [String: OfflineQueue.Round] = [:]
  /// The true time and that of the last boot, in seconds.
  var (now, booted): (Int64, Int64) = (0, 0)
  var (boot, knowsDate) = (0, true)

  var made: [(entry: OfflineQueue.Entry, at: Int64)] = []
  var settled: [String: OfflineQueue.Answer] = [:]
  var refusals = 0
  /// What the backends have seen, in the order of first arrival, and what they decided.
  var arrived: [String] = []
  var decided: [String: OfflineQueue.Answer] = [:]
  var lateRequests: [String] = []
  var lateReplies: [(String, OfflineQueue.Answer)] = []

  init(seed: UInt64) throws {
    random = SeededGenerator(seed: seed)
    limits.isOn = true
    limits.amount = [try money(50, "EUR"), try money(900, "JPY")]
    limits.total = [try money(120, "EUR"), try money(2000, "JPY")]
    (limits.count, limits.age) = (5, .seconds(3000))
  }

  func money(_ units: Int64, _ code: String) throws -> Money {
    Money(minorUnits: units, currency: try Currency(code))
  }

  mutating func step() throws {
    now += random.pick([0, 1, 60, 600])
    switch Int.random(in: 0..<20, using: &random) {
    case 0..<8: try pay()
    case 8..<15: send(to: random.pick(["a", "b"]), isReliable: false)
    case 15: if let payment = lateRequests.popLast() { _ = receive(payment, mayHold: true) }
    case 16, 17: if let (payment, answer) = lateReplies.popLast() { hear(answer, about: payment) }
    case 18: rounds = [:]
    default:
      queue = try JSON.decode(from: JSON.encode(queue))
      now += random.pick([10, 5000])
      (rounds, boot, booted, knowsDate) = ([:], boot + 1, now, random.pick([true, false]))
    }
  }

  mutating func pay() throws {
    let moment = OfflineQueue.Moment(
      boot: "\(boot)", sinceBoot: .seconds(now - booted), calendar: knowsDate ? now : nil)
    let entry = OfflineQueue.Entry(
      payment: "\(made.count)", backend: random.pick(["a", "b"]),
      money: try money(random.pick([1, 30, 50, 51, 900]), random.pick(["EUR", "EUR", "JPY", "NGN"])),
      made: moment)
    let before = queue
    guard (try? queue.add(entry, within: limits)) != nil else {
      refusals += 1
      return #expect(queue == before)
    }
    #expect((try? queue.add(entry, within: limits)) == nil)
    made.append((entry, now))
    let open = made.filter { $0.entry.backend == entry.backend && settled[$0.entry.payment] == nil }
    let currency = entry.money.currency
    let sum = open.filter { $0.entry.money.currency == currency }.reduce(0) { $0 + $1.entry.money.minorUnits }
    #expect(open.count <= limits.count && sum <= limits.total[currency]?.minorUnits ?? 0)
    #expect(entry.money.minorUnits <= limits.amount[currency]?.minorUnits ?? 0)
    #expect(open.allSatisfy { now - $0.at <= 3000 || arrived.contains($0.entry.payment) })
  }

  /// A round goes on after a failure here, which the agent's never does. The queue must not let it skip.
  mutating func send(to backend: String, isReliable: Bool) {
    guard let payment = queue.next(in: &rounds[backend, default: .init(to: backend)])?.payment else {
      rounds[backend] = nil
      return
    }
    #expect(settled[payment] == nil)
    switch isReliable ? 3 : Int.random(in: 0..<6, using: &random) {
    case 0: lateRequests.append(payment)
    case 1: _ = receive(payment, mayHold: true)
    case 2: lateReplies.append((payment, receive(payment, mayHold: true)))
    default: hear(receive(payment, mayHold: !isReliable), about: payment)
    }
  }

  mutating func receive(_ payment: String, mayHold: Bool) -> OfflineQueue.Answer {
    if !arrived.contains(payment) { arrived.append(payment) }
    let answer =
      decided[payment] ?? random.pick([.approved, .approved, .declined] + (mayHold ? [.undecided] : []))
    if answer != .undecided { decided[payment] = answer }
    return answer
  }

  mutating func hear(_ answer: OfflineQueue.Answer, about payment: String) {
    guard queue.hear(answer, about: payment) == .settle else { return }
    #expect(settled.updateValue(answer, forKey: payment) == nil, "it was settled twice")
  }
}

@Suite struct OfflineQueueTests {
  @Test(arguments: 0..<20 as Range<UInt64>)
  func noPaymentIsDoubledLostOrReorderedAndNoLimitIsPassed(seed: UInt64) throws {
    var field = try Field(seed: seed)
    for _ in 0..<600 { try field.step() }
    for _ in 0..<20 { for backend in ["a", "b"] { field.send(to: backend, isReliable: true) } }

    #expect(field.made.count > 20 && field.refusals > 20 && field.queue.entries.isEmpty)
    #expect(field.settled == field.decided && field.settled.count == field.made.count)
    for backend in ["a", "b"] {
      let own = field.made.filter { $0.entry.backend == backend }.map(\.entry.payment)
      #expect(field.arrived.filter(own.contains) == own)
    }
    #expect(field.queue.unheard.sorted() == field.settled.filter { $0.value == .declined }.keys.sorted())
  }

  @Test func aHeldPaymentIsAskedAboutOnceARoundAndDoesNotAge() throws {
    var field = try Field(seed: 0)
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
    #expect(field.queue.hear(.undecided, about: "held") == .hold)
    #expect([field.queue.next(in: &round)?.payment, field.queue.next(in: &round)?.payment] == ["next", nil])
    try add("late", after: 3001)
  }
}
