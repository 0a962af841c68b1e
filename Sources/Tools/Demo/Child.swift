import Glibc
import Posix
import ThumblatchModel

/// A program that the demo started. Both its outputs go to a log file, which outlives the demo with --keep.
final class Child {
  let id: pid_t
  private let name: String
  private let log: String
  /// Its wait status, once it has ended.
  private var status: Int32?

  /// A `detached` child has a session of its own, and so survives the terminal.
  init(_ program: String, _ arguments: [String], environment: [String], log: String, detached: Bool) throws {
    name = String(program.split(separator: "/").last ?? "")
    self.log = log
    try Files.overwrite(log, with: [])
    id = try spawn([program] + arguments, environment: environment, log: log, detached: detached)
  }

  /// Waits for a line that holds `marker`, and returns what follows the marker.
  func awaitLine(_ marker: String, signals: Signals, until deadline: Instant) throws -> String {
    let changes = Descriptor(
      owning: try systemCall("watch \(log)") { inotify_init1(Int32(IN_CLOEXEC)) }, name: log)
    try systemCall("watch \(log)") { inotify_add_watch(changes.number, log, UInt32(IN_MODIFY)) }
    while true {
      for line in try text().split(separator: "\n", omittingEmptySubsequences: false).dropLast() {
        if let found = line.firstRange(of: marker) { return line[found.upperBound...].trimmed }
      }
      guard !hasEnded else { throw Surprise("\(name) ended before it was ready") }
      _ = try signals.wait(for: [changes, signals.children], until: deadline, "\(name) to start").read()
    }
  }

  func awaitSuccess(signals: Signals, until deadline: Instant) throws {
    while !hasEnded {
      _ = try signals.wait(for: [signals.children], until: deadline, "\(name) to end").read()
    }
    guard status == 0 else { throw Surprise("\(name) failed") }
  }

  /// Nothing that it holds is worth an orderly end: its folder is about to go.
  func stop() {
    guard !hasEnded else { return }
    kill(id, SIGKILL)
    reap(options: 0)
  }

  var logTail: [String] {
    let lines: [Substring] = ((try? text()) ?? "").split(separator: "\n").suffix(15)
    return lines.isEmpty ? [] : ["The end of \(log):"] + lines.map { "  \($0)" }
  }

  private var hasEnded: Bool {
    if status == nil { reap(options: WNOHANG) }
    return status != nil
  }

  private func reap(options: Int32) {
    var result: Int32 = 0
    if (try? systemCall("wait for \(name)") { waitpid(id, &result, options) }) == id { status = result }
  }

  func text() throws -> String {
    String(decoding: try Files.read(log, limit: 16 << 20) ?? [], as: UTF8.self)
  }
}

private func spawn(_ arguments: [String], environment: [String], log: String, detached: Bool) throws -> pid_t
{
  var files = posix_spawn_file_actions_t()
  posix_spawn_file_actions_init(&files)
  defer { posix_spawn_file_actions_destroy(&files) }
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_APPEND, 0)
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO)

  var attributes = posix_spawnattr_t()
  posix_spawnattr_init(&attributes)
  defer { posix_spawnattr_destroy(&attributes) }
  var noSignals = sigset_t()
  sigemptyset(&noSignals)
  posix_spawnattr_setsigmask(&attributes, &noSignals)
  // POSIX_SPAWN_SETSID, which glibc declares only under _GNU_SOURCE.
  let newSession: Int32 = 0x80
  posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | (detached ? newSession : 0)))

  let argv: [UnsafeMutablePointer<CChar>?] = arguments.map { strdup($0) } + [nil]
  let envp: [UnsafeMutablePointer<CChar>?] = environment.map { strdup($0) } + [nil]
  defer { for text in argv + envp { free(text) } }
  var id: pid_t = 0
  let code: Int32 = posix_spawn(&id, arguments[0], &files, &attributes, argv, envp)
  guard code == 0 else { throw SystemError(code: code, doing: "start \(arguments[0])") }
  return id
}
