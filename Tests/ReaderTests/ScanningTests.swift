import FingerSimulator
import Matcher
import Reader
import Testing
import ThumblatchModel

extension Readers {
  @Suite struct Scanning {
    @Test(arguments: Bench.Driver.allCases)
    func acceptsTheEnrolledFingerOnly(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let ana = try await bench.enroll("ana")
        #expect(ana.count == (driver == .image ? 5 : 1))
        #expect(try await bench.present("ana", to: [ana]) == 0)
        #expect(try await bench.present("stranger", to: [ana]) == nil)
        await bench.reader.stop()
        for _ in 0..<ana.count + 2 { try await bench.expectStates(.ready, .scanning) }
        try await bench.expectStates(.ready, .absent)
      }
    }

    @Test(arguments: [Bench.Driver.image, .storage])
    func identifiesAmongSeveral(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let fingers = try await [bench.enroll("ana"), [], bench.enroll("ben"), bench.enroll("cy")]
        for (name, index) in [("cy", 3), ("ana", 0), ("stranger", nil), ("ben", 2)] {
          #expect(try await bench.present(name, to: fingers) == index)
        }
      }
    }

    @Test func verifyOnlyReaderChecksTheFirstFinger() async throws {
      try await Bench.with(.verifyOnly) { bench in
        let fingers = try await [bench.enroll("ana"), bench.enroll("ben")]
        #expect(try await bench.present("ben", to: fingers) == nil)
        #expect(try await bench.present("ana", to: fingers) == 0)
      }
    }

    @Test func eachPrintIsOneTouchWithoutItsImage() async throws {
      try await Bench.with(.image) { bench in
        let names = ["a", "b", "c", "d", "e"]
        let prints = try await bench.enroll("a", "b", "c", "d", "e")
        #expect(prints.allSatisfy { $0.bytes.count < 3000 })
        for (index, name) in names.enumerated() {
          #expect(try await bench.present(name, to: prints.reversed().map { [$0] }) == 4 - index)
        }
      }
    }

    @Test func neitherKindOfReaderTakesTheOtherKindsCalls() async throws {
      try await Bench.with(.image) { bench in
        let ana = try await bench.enroll("ana")
        let verdict = Pending { [reader = bench.reader] progress throws(ReaderError) in
          try await reader.match([ana], progress: progress)
        }
        #expect(await verdict.cause == "The fingerprint reader was changed.")
      }
      try await Bench.with(.storage) { bench in
        #expect(await Pending.captures(on: bench.reader).cause == "The fingerprint reader was changed.")
      }
    }

    @Test(arguments: Bench.Driver.allCases)
    func asksAgainAfterBadScans(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let enrollment = bench.enrollment()
        for stage in 1...5 {
          try await enrollment.expect(.touch)
          try bench.badScan()
          try await enrollment.expect(.retry(.general), .touch)
          try bench.touch("ana")
          try await enrollment.expect(.stage(done: stage, total: 5))
        }
        #expect(await enrollment.progress.rest() == [])

        let call = bench.match([try await enrollment.result.get()])
        try await call.expect(.touch)
        try bench.badScan()
        try await call.expect(.retry(.general), .touch)
        for (code, reason) in [(1, RetryReason.tooShort), (2, .centerFinger), (3, .removeFinger)] {
          if driver == .image {
            try bench.sensor().send(control: -1, Int32(code))
          } else {
            try bench.command("RETRY \(code)")
          }
          try await call.expect(.retry(reason), .touch)
        }
        try bench.touch("ana")
        #expect(await call.progress.rest() == [])
        #expect(await call.result == .success(0))
      }
    }

    @Test func asksAgainWhenAChipIsShownAnotherFinger() async throws {
      try await Bench.with(.storage) { bench in
        try bench.command("SET_ENROLL_STAGES 2")
        let call = bench.enrollment()
        try await call.expect(.touch)
        try bench.touch("ana")
        try await call.expect(.stage(done: 1, total: 2), .touch)
        try bench.touch("ben")
        try await call.expect(.retry(.general), .touch)
        try bench.touch("ana")
        #expect(await call.progress.rest() == [.stage(done: 2, total: 2)])
      }
    }

    @Test(arguments: Bench.Driver.allCases)
    func losesNoTouchInALongRun(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let ana = try await bench.enroll("ana")
        for round in 0..<30 {
          let isAna = round.isMultiple(of: 2)
          #expect(try await bench.present(isAna ? "ana" : "stranger", to: [ana]) == (isAna ? 0 : nil))
        }
      }
    }

    @Test func leavesOutPrintsThatDoNotSuit() async throws {
      let foreign = try await Bench.with(.image) { try await $0.enroll("ana") }
      try await Bench.with(.storage) { bench in
        let ana = try await bench.enroll("ana")
        let truncated = [ana[0], foreign[0]].flatMap { print in
          print.bytes.indices.map { Secret(Bytes(print.bytes[..<$0])) }
        }
        var wrongKind = ana[0].bytes
        wrongKind[3] = 2
        let damaged = truncated + [Secret(wrongKind), Secret(text: "FP3 and nothing else")]
        #expect(Touch.all(in: damaged + ana).isEmpty && Touch.all(in: foreign).count == 5)
        let unusable = foreign + damaged
        for fingers in [[unusable], []] {
          #expect(await bench.match(fingers).cause?.contains("No enrolled finger suits") == true)
        }
        #expect(try await bench.present("ana", to: [unusable, ana]) == 1)
        try await bench.reader.forget(unusable + ana)
      }
    }
  }
}
