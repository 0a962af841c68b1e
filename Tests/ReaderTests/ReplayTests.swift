import EventLoop
import Foundation
import TestSupport
import Testing
import ThumblatchModel

@testable import Reader

extension Readers {
  /// libfprint's real drivers, talking to recordings of real readers.
  @Suite(.enabled(if: testData("usb") != nil && Replay.isInstalled, "needs umockdev and the USB recordings"))
  struct Recordings {
    @Test func pressReaderPassesAStage() async throws {
      try await Replay.run("uru4000-4500") { reader, statuses in
        let identity = try #require(await statuses.next()?.identity)
        #expect(!identity.isVirtual && !identity.matchesOnChip)
        try await Pending.captures(on: reader).expect(.touch, .stage(done: 1, total: 5))
      }
    }

    @Test func swipeReaderPassesAStage() async throws {
      try await Replay.run("upektc_img") { reader, statuses in
        #expect(await statuses.next()?.identity?.matchesOnChip == false)
        try await Pending.captures(on: reader).expect(.touch, .stage(done: 1, total: 5))
      }
    }

    @Test func chipReaderEnrollsListsMatchesAndDeletes() async throws {
      try await Replay.run("goodixmoc", logging: "Device reported close completion") { reader, statuses in
        let identity = try #require(await statuses.next()?.identity)
        #expect(identity.matchesOnChip && identity.hasStorage && identity.canIdentify)
        #expect(try await reader.clear())

        // What the chip is sent says which finger it is, and the recording's says none.
        let call = Pending<[Secret]> { progress throws(ReaderError) in
          try await reader.enroll(nil, progress: progress)
        }
        let stages = identity.enrollStages
        #expect(await call.progress.rest().last == .stage(done: stages, total: stages))
        let prints = try await call.result.get()
        let records = try #require(try await reader.records())
        #expect(prints.count == 1 && records.count == 1)
        #expect(await reader.prints(prints, notAmong: records).isEmpty)

        // The recorded touches come at once, so `match` would take them for a finger that was never lifted.
        #expect(try await verdict(of: reader, on: prints) == 0)
        #expect(try await verdict(of: reader, on: prints + prints) == 0)
        #expect(try await reader.forget(prints).isEmpty)
        await reader.stop()
      }
    }

    @Test func cancelDuringActivationDisarmsAPressReader() async throws {
      try await cancelDuringActivation(of: "uru4000-4500")
    }

    @Test func cancelDuringActivationDisarmsASwipeReader() async throws {
      try await cancelDuringActivation(of: "upektc_img")
    }

    private func cancelDuringActivation(of recording: String, test: String = #function) async throws {
      // Had the cancel been lost, the reader would have gone on to capture the recorded touch.
      let disarming = "AWAIT_FINGER_ON to FPI_IMAGE_DEVICE_STATE_DEACTIVATING"
      try await Replay.run(recording, logging: disarming, test: test) { reader, _ in
        let call = Pending.captures(on: reader)
        // Enough trips around the loop to start the activation, which takes many USB transfers.
        for _ in 1...4 { await ReaderActor.spawn {}.value }
        call.cancel()
        #expect(await call.result == .failure(.cancelled))
        #expect(await call.progress.rest() == [])
        await reader.stop()
      }
    }

    @ReaderActor
    private func verdict(of reader: Reader, on prints: [Secret]) async throws -> Int? {
      let device = try reader.keeper.openDevice()
      var position: Int?
      try await device.match(prints.compactMap(device.load), Cancellation()) { verdict in
        if case .decided(let decided, _) = verdict { position = decided }
      }
      return position
    }
  }
}

/// umockdev works by preloading a library, so a replay runs its test again in a process of its own.
private enum Replay {
  static let program = "/usr/bin/umockdev-run"
  static let isInstalled = FileManager.default.isExecutableFile(atPath: program)

  static func run(
    _ recording: String, logging line: String = "Device reported open completion", test: String = #function,
    _ body: (Reader, Feed<ReaderStatus>) async throws -> Void
  ) async throws {
    guard ProcessInfo.processInfo.environment["UMOCKDEV_DIR"] != nil else {
      let name = String(test.dropLast("()".count))
      let (status, log) = try await spawn(name, replaying: try #require(testData("usb/\(recording)")))
      #expect(status == 0 && log.contains("\(test) passed") && log.contains(line), "\(log)")
      return
    }
    let statuses = Feed<ReaderStatus>()
    let reader = Reader(allowVirtual: false, onChange: statuses.add)
    await reader.start()
    try await body(reader, statuses)
  }

  private static func spawn(_ test: String, replaying folder: String) async throws -> (Int32?, String) {
    let description = try String(contentsOfFile: "\(folder)/device", encoding: .utf8)
    let sysfs = "/sys" + description.prefix { $0 != "\n" }.dropFirst("P: ".count)
    let scratch = try TemporaryFolder()
    let log = URL(filePath: "\(scratch.path)/log")
    try Data().write(to: log)

    let child = Process()
    child.executableURL = URL(filePath: "/usr/bin/timeout")
    child.arguments = [
      "60", program, "-d", "\(folder)/device", "-p", "\(sysfs)=\(folder)/capture.pcapng", "--",
      try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe"),
      "--testing-library", "swift-testing", "--filter", "Recordings/\(test)",
    ]
    child.environment = ProcessInfo.processInfo.environment.filter { !$0.key.hasPrefix("FP_") }
      .merging(["FP_DEVICE_EMULATION": "1", "G_MESSAGES_DEBUG": "all"]) { $1 }
    let output = try FileHandle(forWritingTo: log)
    (child.standardOutput, child.standardError) = (output, output)
    let exits = Feed<Int32>()
    child.terminationHandler = { [add = exits.add] in add($0.terminationStatus) }
    try child.run()

    let status = await exits.next()
    return (status, try withExtendedLifetime(scratch) { try String(contentsOf: log, encoding: .utf8) })
  }
}
