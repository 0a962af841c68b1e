import EventLoop
import Foundation
import Reader
import TestSupport
import Testing
import ThumblatchModel

extension Readers {
  /// libfprint's real drivers, talking to recordings of real readers.
  @Suite(.enabled(if: testData("usb") != nil && Replay.isInstalled, "needs umockdev and the USB recordings"))
  struct Recordings {
    @Test func pressReaderPassesAStage() async throws {
      try await Replay.run("uru4000-4500") { reader, statuses in
        let identity = try #require(await statuses.next()?.identity)
        #expect(!identity.isVirtual && !identity.matchesOnChip && !identity.hasLooseThreshold)
        try await Pending.enrollment(on: reader).expect(.touch, .stage(done: 1, total: 5))
      }
    }

    @Test func swipeReaderPassesAStage() async throws {
      try await Replay.run("upektc_img") { reader, statuses in
        #expect(await statuses.next()?.identity?.hasLooseThreshold == true)
        try await Pending.enrollment(on: reader).expect(.touch, .stage(done: 1, total: 5))
      }
    }

    @Test func chipReaderOpens() async throws {
      try await Replay.run("goodixmoc") { _, statuses in
        let status = try #require(await statuses.next())
        #expect(status.state == .ready && status.identity?.matchesOnChip == true)
        #expect(status.identity?.canIdentify == true)
      }
    }

    @Test func cancelDuringActivationDisarmsTheReader() async throws {
      // Had the cancel been lost, the reader would have gone on to capture the recorded touch.
      let disarming = "AWAIT_FINGER_ON to FPI_IMAGE_DEVICE_STATE_DEACTIVATING"
      try await Replay.run("uru4000-4500", logging: disarming) { reader, _ in
        let call = Pending.enrollment(on: reader)
        // Enough trips around the loop to start the activation, which takes dozens of USB transfers.
        for _ in 1...4 { await ReaderActor.spawn {}.value }
        call.cancel()
        #expect(await call.result == .failure(.cancelled))
        await reader.stop()
      }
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
