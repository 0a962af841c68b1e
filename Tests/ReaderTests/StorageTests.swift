import EventLoop
import Reader
import Testing
import ThumblatchModel

extension Readers {
  @Suite struct Storage {
    @Test func forgetsOnlyWhatItIsGiven() async throws {
      try await Bench.with(.storage) { bench in
        let (ana, ben) = try await (bench.enroll("ana"), bench.enroll("ben"))
        #expect(try bench.command("LIST") == ["ana", "ben"])
        try await bench.reader.forget(ana + ana)
        #expect(try bench.command("LIST") == ["ben"])
        #expect(try await bench.present("ben", to: [ana, ben]) == 1)
      }
    }

    @Test func fullAndDuplicateAreNotFaults() async throws {
      try await Bench.with(.storage) { bench in
        _ = try await bench.enroll("ana")
        let again = bench.enrollment()
        try await again.expect(.touch)
        try bench.touch("ana")
        #expect(await again.result == .failure(.duplicate))

        let another = bench.enrollment()
        try await another.expect(.touch)
        try bench.fail(8)
        #expect(await another.result == .failure(.full))
        #expect(try bench.command("LIST") == ["ana"])
        bench.statuses.close()
        #expect(Set(await bench.statuses.rest().map(\.state)) == [.ready, .scanning])
      }
    }

    @Test(arguments: [1, 4, 5])
    func cancelledEnrollmentLeavesNothingOnTheChip(stage: Int) async throws {
      try await Bench.with(.storage) { bench in
        let ben = try await bench.enroll("ben")
        // The cancel comes from inside the stage's callback: at the last one, the chip stores the finger anyway.
        let call = Pending { [reader = bench.reader] progress throws(ReaderError) in
          nonisolated(unsafe) let task = withUnsafeCurrentTask { $0 }
          return try await reader.enroll(.leftThumb) { event in
            if event == .stage(done: stage, total: 5) { task?.cancel() }
            progress(event)
          }
        }
        for done in 1...stage {
          try await call.expect(.touch)
          try bench.touch("ana")
          try await call.expect(.stage(done: done, total: 5))
        }
        #expect(await call.result == .failure(.cancelled))
        #expect(try await bench.present("ben", to: [ben]) == 0)
        #expect(try bench.command("LIST") == ["ben"])
      }
    }
  }
}
