import Glibc
import ThumblatchModel

extension OwnProcess {
  /// Runs this program again with `input` as its standard input, and blocks until it ends. The child must
  /// read all of that before it writes. Nil if it crashed, failed, or wrote more than `limit` bytes.
  public static func outputOfChild(
    arguments: [String], environment: [String: String], input: Bytes, limit: Int
  ) throws(SystemError) -> Bytes? {
    var ends: [Int32] = [-1, -1]
    try systemCall("start a child") {
      socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends)
    }
    let channel = Descriptor(owning: ends[0], name: "a child")
    let child: pid_t = try spawn(arguments, environment.map { "\($0)=\($1)" }, handingOver: ends[1])
    // A child that has died shows in its status.
    try? channel.write(input)
    shutdown(channel.number, Int32(SHUT_WR))
    let output: Bytes? = try? channel.readAll(limit: limit)
    if output == nil { kill(child, SIGKILL) }
    var status: Int32 = 0
    try systemCall("wait for a child") { waitpid(child, &status, 0) }
    return status == 0 ? output : nil
  }

  /// Not every library opens its files with `O_CLOEXEC`: tpm2-tss would hand a child the TPM.
  public static func closeInheritedFiles() { closefrom(STDERR_FILENO + 1) }

  /// The kernel ends this process after that long, whatever it is doing.
  public static func end(afterSeconds seconds: UInt32) { alarm(seconds) }

  private static func spawn(_ arguments: [String], _ environment: [String], handingOver end: Int32)
    throws(SystemError) -> pid_t
  {
    defer { close(end) }
    var files = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&files)
    defer { posix_spawn_file_actions_destroy(&files) }
    for number in [STDIN_FILENO, STDOUT_FILENO] { posix_spawn_file_actions_adddup2(&files, end, number) }
    // It is still this very program after an upgrade has replaced the file.
    let program: String = "/proc/self/exe"
    let argv: [UnsafeMutablePointer<CChar>?] = ([program] + arguments).map { strdup($0) } + [nil]
    let envp: [UnsafeMutablePointer<CChar>?] = environment.map { strdup($0) } + [nil]
    defer { for text in argv + envp { free(text) } }
    var id: pid_t = 0
    let code: Int32 = posix_spawn(&id, program, &files, nil, argv, envp)
    guard code == 0 else { throw SystemError(code: code, doing: "start a child") }
    return id
  }
}
