import EventLoop
import FingerSimulator
import Reader
import Testing
import ThumblatchModel

extension Readers {
  @Suite struct Turns {
    @Test(arguments: Bench.Driver.allCases)
    func survivesRapidCancels(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        let ana = try await bench.enroll("ana")
        func cancel<Value>(_ call: Pending<Value>, round: Int) async throws {
          if round.isMultiple(of: 3) { try await call.expect(.touch) }
          // Lets the call get a varying way towards arming.
          for _ in 0..<round % 7 { await ReaderActor.spawn {}.value }
          call.cancel()
          await #expect(throws: ReaderError.cancelled) { try await call.result.get() }
        }
        for round in 0..<300 {
          try await cancel(bench.match([ana]), round: round)
          try await cancel(bench.enrollment(), round: round + 1)
        }
        #expect(try await bench.present("ana", to: [ana]) == 0)
        bench.statuses.close()
        #expect(Set(await bench.statuses.rest().map(\.state)) == [.ready, .scanning])
      }
    }

    @Test func answersBeforeTheLiftAndMakesTheNextCallWaitForIt() async throws {
      try await Bench.with(.image) { bench in
        let ana = try await bench.enroll("ana")
        let sensor = try bench.sensor()
        let first = bench.match([ana])
        try await first.expect(.touch)
        try sensor.rest(bench.image(of: "ana"))
        #expect(await first.result == .success(0))

        let impatient = bench.match([ana])
        try await impatient.expect(.retry(.removeFinger))
        impatient.cancel()
        #expect(await impatient.result == .failure(.cancelled))

        let second = bench.match([ana])
        try await second.expect(.retry(.removeFinger))
        try sensor.lift()
        try await second.expect(.touch)
        try bench.touch("stranger")
        #expect(await second.result == .success(nil))
      }
    }

    @Test func fingerOfACancelledCallDoesNotAnswerTheNext() async throws {
      try await Bench.with(.storage) { bench in
        let ana = try await bench.enroll("ana")
        let first = bench.match([ana])
        try await first.expect(.touch)
        try bench.command("FINGER 1")
        first.cancel()
        #expect(await first.result == .failure(.cancelled))

        let second = bench.match([ana])
        try await second.expect(.retry(.removeFinger))
        try bench.touch("ana")
        try await second.expect(.touch)
        try bench.touch("stranger")
        #expect(await second.result == .success(nil))
      }
    }

    @Test func enrollmentWaitsForTheLiftBetweenStagesAndAfterACancel() async throws {
      try await Bench.with(.image) { bench in
        let sensor = try bench.sensor()
        let first = bench.enrollment()
        try await first.expect(.touch)
        try sensor.rest(bench.image(of: "ana"))
        try await first.expect(.stage(done: 1, total: 5), .retry(.removeFinger))
        try sensor.lift()
        try await first.expect(.touch)
        try sensor.rest(bench.image(of: "ana"))
        try await first.expect(.stage(done: 2, total: 5))
        first.cancel()
        #expect(await first.result == .failure(.cancelled))

        let second = bench.enrollment()
        try await second.expect(.retry(.removeFinger))
        try sensor.lift()
        try await second.expect(.touch)
        try bench.touch("ben")
        try await second.expect(.stage(done: 1, total: 5))
      }
    }

    @Test(arguments: Bench.Driver.allCases)
    func scanFromBeforeTheCallDoesNotCount(driver: Bench.Driver) async throws {
      try await Bench.with(driver) { bench in
        try bench.touch("ben")
        let ana = try await bench.enroll("ana")
        try bench.touch("ana")
        #expect(try await bench.present("stranger", to: [ana]) == nil)
      }
    }

    @Test func callsTakeTurnsInOrder() async throws {
      try await Bench.with(.storage) { bench in
        let ana = try await bench.enroll("ana")
        let first = bench.match([ana])
        try await first.expect(.touch)
        let second = bench.match([ana])
        try bench.touch("ana")
        try await second.expect(.touch)
        try bench.touch("stranger")
        #expect(await first.result == .success(0))
        #expect(await second.result == .success(nil))
      }
    }

    @Test func aCallThatIsCancelledBeforeItsTurnLeavesTheChipAlone() async throws {
      try await Bench.with(.storage) { bench in
        let ana = try await bench.enroll("ana")
        let first = bench.match([ana])
        try await first.expect(.touch)
        let clearing = Pending<Bool> { [reader = bench.reader] _ throws(ReaderError) in
          try await reader.clear()
        }
        clearing.cancel()
        #expect(await clearing.result == .failure(.cancelled))
        try bench.touch("ana")
        #expect(await first.result == .success(0))
        #expect(try await bench.present("ana", to: [ana]) == 0)
      }
    }

    @Test func stoppingEndsEveryCallWithoutWaitingForTheLift() async throws {
      try await Bench.with(.image) { bench in
        let sensor = try bench.sensor()
        let armed = bench.enrollment()
        try await armed.expect(.touch)
        let waiting = bench.enrollment()
        try sensor.rest()
        try await waiting.expect(.retry(.removeFinger))
        await bench.reader.stop()
        #expect(await armed.cause == "The fingerprint reader is not in use.")
        #expect(await waiting.cause == "The fingerprint reader is not in use.")

        await bench.reader.start()
        #expect(try await bench.enroll("ana").count == 5)
      }
    }
  }
}
