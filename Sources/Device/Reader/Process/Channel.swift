import EventLoop
import Glibc
import Posix
import ThumblatchModel

/// Starts thumblatch-reader and carries bytes to and from it, without ever waiting for it.
@ReaderActor
final class Channel {
  private let child: ChildProcess
  private let log: DriverLog
  private var reading: DescriptorWatch?
  private var logging: DescriptorWatch?
  private var unsent: Bytes = []
  private var writing: DescriptorWatch?

  /// `receive` gets no bytes when the process has gone.
  init(allowVirtual: Bool, log: DriverLog, receive: @escaping @ReaderActor (Bytes) -> Void)
    throws(SystemError)
  {
    // The address of a proxy may hold a password.
    child = try ChildProcess(Self.program(), arguments: allowVirtual ? ["--allow-virtual"] : []) {
      !$0.lowercased().hasSuffix("_proxy")
    }
    self.log = log
    reading = Self.watch(child.channel, for: .readable) { [child] in
      if let bytes = Self.read(child.channel) { receive(bytes) }
    }
    logging = Self.watch(child.output, for: .readable) { [weak self] in self?.passOnOutput() }
  }

  func send(_ bytes: Bytes) {
    unsent += bytes
    do {
      unsent.removeFirst(try child.send(some: unsent))
    } catch {
      // If the process has gone, the reading side reports that.
      if error.code != EAGAIN { unsent = [] }
    }
    if unsent.isEmpty {
      writing = nil
    } else if writing == nil {
      writing = Self.watch(child.channel, for: .writable) { [weak self] in self?.send([]) }
    }
  }

  /// Ends the process, and says how it ended. Call it once.
  func close() async -> String {
    (reading, logging, writing) = (nil, nil, nil)
    let ending: String = await offLoop { [child] in child.end() }
    passOnOutput()
    return ending
  }

  private func passOnOutput() {
    guard let bytes = Self.read(child.output) else { return }
    if bytes.isEmpty { logging = nil } else { log.add(bytes) }
  }

  /// It is beside the agent in a build folder, and in `libexec` once installed.
  private static func program() throws(SystemError) -> String {
    let folder: String = try OwnProcess.folder()
    let beside: String = "\(folder)/thumblatch-reader"
    return try Files.status(of: beside) != nil
      ? beside : "\(Files.parent(of: folder))/libexec/thumblatch/thumblatch-reader"
  }

  /// Nil if nothing has come, and empty if nothing more will.
  private static func read(_ descriptor: Descriptor) -> Bytes? {
    do { return try descriptor.read(upTo: 16_384) } catch { return error.code == EAGAIN ? nil : [] }
  }

  private static func watch(
    _ descriptor: Descriptor, for condition: DescriptorWatch.Condition,
    _ body: @escaping @ReaderActor () -> Void
  ) -> DescriptorWatch {
    DescriptorWatch(descriptor.number, for: condition, on: .reader) { _ in ReaderActor.assumeOnLoop(body) }
  }
}
