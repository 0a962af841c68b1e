import TestSupport
import Testing
import ThumblatchModel

/// Keeps the targets of scripts/fuzz in working order: a seed that is refused would lead the fuzzer nowhere.
@Test(arguments: FuzzTarget.all.map { $0.name })
func aTargetTakesItsSeedsAndRefusesNonsense(name: String) throws {
  let target = try #require(FuzzTarget.all.first { $0.name == name })
  var chance = SeededGenerator(seed: 1)
  #expect(throws: (any Error).self) { try target.run(Bytes("[\u{1}?".utf8)) }
  let seeds = try target.seeds()
  for seed in seeds { #expect(throws: Never.self, "\(seed.text.prefix(200))") { try target.run(seed) } }
  for _ in 0..<100 {
    var input = chance.pick(seeds)
    input[Int.random(in: input.indices, using: &chance)] = UInt8.random(in: 0...255, using: &chance)
    try? target.run(input)
  }
}
