import TestSupport
import Testing

struct Violation: Error {
  let rule: String
}

func check(_ holds: Bool, _ rule: String) throws {
  guard holds else { throw Violation(rule: rule) }
}

/// A seeded world round one of the state machines, which throws when the machine breaks a rule.
protocol Simulation {
  init(seed: UInt64) throws
  /// The kinds of thing that have come about. A world in which nothing happens would show nothing.
  var seen: Set<String> { get }
  mutating func step() throws
  /// Lets all that is under way come to its end.
  mutating func finish() throws
}

extension Simulation {
  static func play(seeds usual: UInt64, steps: Int, expecting wanted: Set<String>) {
    var seen: Set<String> = []
    for seed in seeds(usual) {
      var done = 0
      do {
        var world = try Self(seed: seed)
        while done < steps {
          try world.step()
          done += 1
        }
        try world.finish()
        seen.formUnion(world.seen)
      } catch {
        Issue.record("THUMBLATCH_SEED=\(seed) breaks a rule after \(done) steps: \(error)")
        return
      }
    }
    if seeds(usual).count > 1 { #expect(wanted.subtracting(seen) == []) }
  }
}

/// A little over a million steps in all.
@Suite struct Simulations {
  @Test func gate() {
    let kinds = ["finger", "pin", "finger-and-pin"].flatMap { ["1 by \($0)", "1 by \($0), reused"] }
    let standby = [
      "a pulse", "standby gave way", "a take-over", "standby through locked_out",
      "standby through reader_unavailable",
    ]
    GateSimulation.play(
      seeds: 200, steps: 1500,
      expecting: Set(
        kinds + standby + ["2 by finger", "2 by pin", "a wait through a restart", "a void grant"]))
  }

  @Test func administration() {
    AdministrationSimulation.play(
      seeds: 100, steps: 400,
      expecting: [
        "kept by proof", "destroyed by --reset", "an own PIN by finger", "a failed unblock", "a demotion",
        "a backup", "a manager's change", "a manager overtaken",
        "a cleared chip", "a removed device", "a search", "a replaced secret", "a co-signature",
      ])
  }

  @Test func payments() {
    PaymentSimulation.play(
      seeds: 500, steps: 100,
      expecting: ["approved", "declined", "queued", "unknown", "found", "resent", "handed over", "joined"])
  }

  @Test func offlineQueue() {
    QueueSimulation.play(seeds: 500, steps: 400, expecting: ["refused", "approved", "declined", "held"])
  }

  @Test func tokens() {
    TokenSimulation.play(
      seeds: 500, steps: 1000, expecting: ["held", "joined", "refreshed", "refused", "overtaken"])
  }
}
