import Foundation
import ThumblatchModel

/// Debian's swtpm on a Unix socket in a folder of its own. It runs until this object is released.
public final class SoftwareTPM {
  public struct Failure: Error {
    public let reason: String
  }

  private let folder: TemporaryFolder
  private var running: (process: Process, ended: DispatchSemaphore)?

  public var socketPath: String { folder.path + "/tpm" }
  public var tcti: String { "swtpm:path=\(socketPath)" }

  /// `setup` holds options for `swtpm_setup`, to start from a manufactured TPM rather than a blank one.
  public init(setup: [String] = []) throws {
    folder = try TemporaryFolder()
    if !setup.isEmpty {
      let tool = try Self.launch(
        ["swtpm_setup", "--tpm2", "--tpmstate", folder.path] + setup, FileHandle.nullDevice)
      tool.ended.wait()
      guard tool.process.terminationStatus == 0 else { throw Failure(reason: "swtpm_setup failed") }
    }
    try start()
  }

  deinit { kill() }

  /// Starts on the state that the last run left, with the PCRs reset.
  public func start() throws {
    guard running == nil else { throw Failure(reason: "swtpm is already running") }
    // It writes its process id to the FIFO once both sockets listen. Its output closes if it ends instead.
    let (output, fifo) = (Pipe(), folder.path + "/pid")
    mkfifo(fifo, 0o600)
    let ready = open(fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
    defer { close(ready) }
    running = try Self.launch(
      [
        "swtpm", "socket", "--tpm2", "--tpmstate", "dir=\(folder.path)", "--flags",
        "not-need-init,startup-clear",
        "--server", "type=unixio,path=\(socketPath)", "--ctrl", "type=unixio,path=\(socketPath).ctrl",
        "--pid", "file=\(fifo)", "--log", "file=\(folder.path)/log",
      ], output)
    var events = [ready, output.fileHandleForReading.fileDescriptor].map {
      pollfd(fd: $0, events: Int16(POLLIN), revents: 0)
    }
    while poll(&events, 2, -1) < 0, errno == EINTR {}
    withExtendedLifetime(output) {}
    guard events[0].revents & Int16(POLLIN) != 0 else {
      let log = try? String(contentsOfFile: folder.path + "/log", encoding: .utf8)
      throw Failure(reason: "swtpm did not start: \(log ?? "is the Debian package swtpm installed?")")
    }
  }

  /// Stops it with no chance to shut down.
  public func kill() {
    guard let (process, ended) = running else { return }
    if process.isRunning { Glibc.kill(process.processIdentifier, SIGKILL) }
    ended.wait()
    running = nil
  }

  public func cutPower() throws {
    kill()
    try start()
  }

  /// Measures something into a SHA-256 register, as firmware does.
  public func extend(pcr: Int) throws {
    let digests: Bytes = [0, 0, 0, 1, 0, 0x0b] + Bytes(repeating: 1, count: 32)
    try command(0x182, authorizing: [UInt32(pcr)], digests)
  }

  /// The numbers of objects and of sessions that are loaded.
  public func loaded() throws -> (objects: Int, sessions: Int) {
    (try handles(from: 0x8000_0000).count, try handles(from: 0x0200_0000).count)
  }

  /// The handles in use from `first` to the end of its type.
  public func handles(from first: UInt32) throws -> [UInt32] {
    let answer = try command(0x17a, [1, first, 254].flatMap { Bytes(bigEndian: $0 as UInt32) })
    return stride(from: 9, to: answer.count, by: 4).map {
      answer[$0..<$0 + 4].reduce(0) { $0 << 8 | UInt32($1) }
    }
  }

  /// Sends a command past tpm2-tss and returns what follows the response's header. If there are `handles`,
  /// the first is authorized with an empty password.
  @discardableResult
  public func command(_ code: UInt32, authorizing handles: [UInt32] = [], _ parameters: Bytes = []) throws
    -> Bytes
  {
    let password: Bytes = handles.isEmpty ? [] : [0, 0, 0, 9, 0x40, 0, 0, 9, 0, 0, 0, 0, 0]
    let body = Bytes(bigEndian: code) + handles.flatMap { Bytes(bigEndian: $0) } + password + parameters
    let header: Bytes = [0x80, handles.isEmpty ? 1 : 2] + Bytes(bigEndian: UInt32(6 + body.count))
    let response = try Self.exchange(header + body, at: socketPath)
    guard response.dropFirst(6).starts(with: [0, 0, 0, 0]) else {
      throw Failure(reason: "command 0x\(String(code, radix: 16)) was answered with \(response.hex)")
    }
    return Bytes(response[10...])
  }

  /// One message and its answer, on a connection of their own.
  public static func exchange(_ message: Bytes, at path: String) throws -> Bytes {
    let connection = socket(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    defer { close(connection) }
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
    let connected = withUnsafeBytes(of: address) {
      connect(connection, $0.assumingMemoryBound(to: sockaddr.self).baseAddress, socklen_t($0.count))
    }
    guard connected == 0, send(connection, message, message.count, Int32(MSG_NOSIGNAL)) == message.count
    else {
      throw Failure(reason: "cannot send to \(path)")
    }
    var answer = Bytes(repeating: 0, count: 8192)
    let length = recv(connection, &answer, answer.count, 0)
    return Bytes(answer.prefix(max(0, length)))
  }

  private static func launch(_ arguments: [String], _ output: Any) throws -> (
    process: Process, ended: DispatchSemaphore
  ) {
    let (process, ended) = (Process(), DispatchSemaphore(value: 0))
    process.executableURL = URL(filePath: "/usr/bin/env")
    process.arguments = arguments
    process.standardOutput = output
    process.terminationHandler = { _ in ended.signal() }
    try process.run()
    return (process, ended)
  }
}
