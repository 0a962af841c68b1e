import Reader
import Testing
import ThumblatchModel

extension Readers {
  @Suite struct PrintFiles {
    @Test(arguments: [Bench.Driver.image, .storage])
    func aWholeFileMatchesAndADamagedOneIsRefusedOrHarmless(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let bytes = try #require(try await bench.enroll("ana").first).bytes
        let file = try PrintFile(parsing: bytes)
        #expect(file.driver == driver.rawValue && file.deviceID == "0")
        #expect(file.isOnChip == (driver == .storage))
        #expect(driver == .image || file.finger == .rightIndex)
        #expect(try await bench.present("ana", to: [[file.print]]) == 0)

        for length in 0..<bytes.count {
          #expect(throws: ThumblatchError.self) { try PrintFile(parsing: Array(bytes.prefix(length))) }
        }
        // Whatever passes must also be safe to hand to the matcher.
        let accepted = bytes.indices.compactMap { offset in
          var damaged = bytes
          damaged[offset] ^= 0x80
          return (try? PrintFile(parsing: damaged))?.print
        }
        #expect(accepted.count < bytes.count / 2)
        _ = try await bench.present("ben", to: accepted.map { [$0] } + [[file.print]])
      }
    }
  }
}
