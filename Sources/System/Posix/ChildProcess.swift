import CLinux
import Glibc
import ThumblatchModel

/// A program that this one has started, which inherits no descriptor but the two that are made for it.
public struct ChildProcess: Sendable {
  /// A socket to its standard input. It does not block.
  public let channel: Descriptor
  /// What it writes to its standard output and error. It does not block.
  public let output: Descriptor
  private let id: pid_t

  /// The child gets those of this process's environment variables whose name `inherits` accepts.
  public init(_ path: String, arguments: [String], inherits: (_ name: Substring) -> Bool) throws(SystemError)
  {
    let (channel, theirChannel) = try Self.connectedSockets()
    let (output, theirOutput) = try Self.connectedSockets()
    var files = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&files)
    defer { posix_spawn_file_actions_destroy(&files) }
    posix_spawn_file_actions_adddup2(&files, theirChannel.number, STDIN_FILENO)
    for number in [STDOUT_FILENO, STDERR_FILENO] {
      posix_spawn_file_actions_adddup2(&files, theirOutput.number, number)
    }
    // Not every library opens its files with `O_CLOEXEC`: tpm2-tss would hand the child the TPM.
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1)

    let variables: [String] = (0...).lazy.map { environ[$0] }.prefix { $0 != nil }
      .compactMap { $0.map { String(cString: $0) } }
    let inherited: [String] = variables.filter { inherits($0.prefix { $0 != "=" }) }
    let argv: [UnsafeMutablePointer<CChar>?] = ([path] + arguments).map { strdup($0) } + [nil]
    let envp: [UnsafeMutablePointer<CChar>?] = inherited.map { strdup($0) } + [nil]
    defer { for text in argv + envp { free(text) } }
    var id: pid_t = 0
    let code: Int32 = withExtendedLifetime((theirChannel, theirOutput)) {
      posix_spawn(&id, path, &files, nil, argv, envp)
    }
    guard code == 0 else { throw SystemError(code: code, doing: "start \(path)") }
    (self.channel, self.output, self.id) = (channel, output, id)
  }

  /// Sends without raising SIGPIPE, and returns how much was taken. It throws `EAGAIN` where it would block.
  public func send(some bytes: Bytes) throws(SystemError) -> Int {
    try systemCall("write to a child") { Glibc.send(channel.number, bytes, bytes.count, Int32(MSG_NOSIGNAL)) }
  }

  /// Kills the child if it still runs, blocks until it has gone, and says how it ended. Call it once.
  public func end() -> String {
    kill(id, SIGKILL)
    var status: Int32 = 0
    _ = try? systemCall("wait for a child") { waitpid(id, &status, 0) }
    let signal: Int32 = status & 0x7f
    return signal == 0 ? "status \(status >> 8)" : "signal \(signal)"
  }

  private static func connectedSockets() throws(SystemError) -> (ours: Descriptor, theirs: Descriptor) {
    var ends: [Int32] = [-1, -1]
    try systemCall("start a child") {
      socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends)
    }
    let pair = (Descriptor(owning: ends[0], name: "a child"), Descriptor(owning: ends[1], name: "a child"))
    try systemCall("start a child") { fcntl(ends[0], F_SETFL, O_NONBLOCK) }
    return pair
  }
}

extension OwnProcess {
  /// The folder that this program was started from, with links followed.
  public static func folder() throws(SystemError) -> String {
    var path = [CChar](repeating: 0, count: Int(PATH_MAX))
    let count: Int = try systemCall("find this program") { readlink("/proc/self/exe", &path, Int(PATH_MAX)) }
    return Files.parent(of: String(decoding: path.prefix(count).map(UInt8.init(bitPattern:)), as: UTF8.self))
  }
}
