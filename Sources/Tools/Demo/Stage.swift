import FoundationEssentials
import Glibc
import Posix
import ThumblatchModel

/// The temporary folder, and the real agent and backend that run in it.
final class Stage {
  /// How long any one thing may take before the demo gives up.
  static let patience: Duration = .seconds(30)

  let folder: String
  /// Where this program is, and the other two beside it.
  let programs: String
  let signals: Signals
  private let detached: Bool
  private var children: [Child] = []
  /// The process ids of the servers that run.
  private(set) var servers: [Int32] = []
  private var backend: Child?
  private var secondAgent: Child?
  private var backendAddress: String = "127.0.0.1:0"

  var socket: String { "\(folder)/agent.sock" }
  private var database: [String] { ["--database", "\(folder)/backend.db"] }
  var logTails: [String] { children.flatMap(\.logTail) }

  init(detached: Bool) throws {
    self.detached = detached
    signals = try Signals()
    programs = Files.parent(of: try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe"))
    folder = try Self.makeFolder()
  }

  /// Starts the backend with the cashier's account, and returns its URL.
  func startBackend(balance: String = Cast.openingBalance) throws -> String {
    let password: String = try write("password", Cast.password)
    let funds: [String] = ["--currency", Cast.currency, "--balance", balance]
    let account: [String] = ["account", "add", Cast.account, "--password-file", password] + funds
    try administer(account)
    let url: String = try serveBackend()
    guard let port = URLComponents(string: url)?.port else { throw Surprise("the backend named no port") }
    backendAddress = "127.0.0.1:\(port)"
    return url
  }

  var isBackendUp: Bool { backend != nil }

  /// To the agent, this is the network going away.
  func stopBackend() {
    stop(backend)
    backend = nil
  }

  /// Starts another device, which only follows the backend's site, and returns its socket.
  func startSecondAgent() throws -> String {
    let place: String = "\(folder)/second"
    try Files.makeDirectory(place, mode: 0o700)
    try startAgent(
      in: "second/",
      with: """
        [backend main]
        dialect = webauthn
        url = http://\(backendAddress)/api/v1
        rp_id = localhost
        orders = yes
        poll = 1s
        """)
    secondAgent = children.last
    return "\(place)/agent.sock"
  }

  func stopSecondAgent() { stop(secondAgent) }

  func joinCode(forDevices count: Int) throws -> String {
    try administer(["join-code", "add", "--devices", String(count)])
    let words: [Substring] = try children.last?.text().split(whereSeparator: \.isWhitespace) ?? []
    guard let code = words.first(where: { $0.hasPrefix("thumblatch-join-") }) else {
      throw Surprise("the backend printed no join code")
    }
    return String(code)
  }

  private func stop(_ server: Child?) {
    server?.stop()
    servers.removeAll { $0 == server?.id }
    children.removeAll { $0 === server }
  }

  /// Starts it again where it was.
  func resumeBackend() throws {
    if backend == nil { _ = try serveBackend() }
  }

  private func serveBackend() throws -> String {
    let url: String = try serve(
      "thumblatch-backend", ["serve", "--listen", backendAddress, "--rp-id", "localhost"] + database,
      log: "backend.log")
    backend = children.last
    return url
  }

  /// Starts a bridge for pages from `origin`, and returns its URL.
  func startBridge(origin: String, tokenFile: String) throws -> String {
    try serve(
      "thumblatch",
      [
        "--socket", socket, "bridge", "--listen", "127.0.0.1:0", "--origin", origin, "--token-file",
        tokenFile,
      ],
      log: "bridge.log")
  }

  /// Runs one of the backend's own commands.
  func administer(_ arguments: [String]) throws {
    try start("thumblatch-backend", arguments + database, log: "\(arguments[0]).log")
      .awaitSuccess(signals: signals, until: .now + Self.patience)
  }

  func startAgent(backend url: String, backgroundLimit: Duration = Cast.backgroundLimit) throws {
    let sections: String = """
      [lock]
      background = \(backgroundLimit.spelled)

      [backend main]
      dialect = webauthn
      url = \(url)
      rp_id = localhost
      idempotent = yes
      orders = yes
      poll = 1s
      offline = yes
      offline_amount = 50 \(Cast.currency)
      offline_total = 500 \(Cast.currency)
      manager_above = 100 \(Cast.currency)
      manager_actions = refund

      [backend \(Cast.bank)]
      dialect = challenge
      url = \(url)/auth
      push_url = \(url)/push
      require_binding = yes
      """
    try startAgent(in: "", with: sections)
  }

  /// `place` is empty, or a folder inside the stage's with its closing slash.
  private func startAgent(in place: String, with sections: String) throws {
    let configuration: String = """
      [agent]
      socket = \(folder)/\(place)agent.sock
      state_dir = \(folder)/\(place)state

      [vault]
      anchor = file

      [reader]
      allow_virtual = yes

      \(sections)
      """
    _ = try serve(
      "thumblatchd", ["--config", write("\(place)thumblatch.conf", configuration)], log: "\(place)agent.log",
      environment: [
        "FP_VIRTUAL_IMAGE=\(folder)/\(place)reader.sock", "FP_DRIVERS_WHITELIST=virtual_image",
        "FP_DRIVERS_ALLOWLIST=virtual_image",
        // The machine's own sleep and screen lock are no part of the story.
        "DBUS_SYSTEM_BUS_ADDRESS=unix:path=\(folder)/no-bus",
      ])
    _ = try children.last?.awaitLine(
      "the search for a reader has ended", signals: signals, until: .now + Self.patience)
  }

  /// Writes a file in the folder, and returns its path.
  @discardableResult
  func write(_ name: String, _ text: String) throws -> String {
    try Files.overwrite("\(folder)/\(name)", with: Array("\(text)\n".utf8))
    return "\(folder)/\(name)"
  }

  func clear() throws {
    for child in children { child.stop() }
    try FileManager.default.removeItem(atPath: folder)
  }

  private func serve(_ name: String, _ arguments: [String], log: String, environment: [String] = []) throws
    -> String
  {
    let child: Child = try start(name, arguments, log: log, environment: environment)
    servers.append(child.id)
    return try child.awaitLine("listening on", signals: signals, until: .now + Self.patience)
  }

  private func start(_ name: String, _ arguments: [String], log: String, environment: [String] = []) throws
    -> Child
  {
    // Little is inherited, so that no proxy or reader setting of the caller's changes the story.
    let inherited: [String] = ProcessInfo.processInfo.environment
      .filter { ["PATH", "LD_LIBRARY_PATH"].contains($0.key) }.map { "\($0.key)=\($0.value)" }
    let child = try Child(
      "\(programs)/\(name)", arguments, environment: inherited + environment, log: "\(folder)/\(log)",
      detached: detached)
    children.append(child)
    return child
  }

  /// In TMPDIR, unless that path is too long for a socket or would need quoting.
  private static func makeFolder() throws -> String {
    let wanted: String = ProcessInfo.processInfo.environment["TMPDIR"] ?? ""
    let isUsable: Bool =
      wanted.hasPrefix("/") && wanted.utf8.count <= 70
      && wanted.allSatisfy { $0.isLetter || $0.isNumber || "/._-".contains($0) }
    let parent: String = isUsable ? wanted : "/tmp"
    var template: [CChar] = Array("\(parent)/thumblatch-demo-XXXXXX".utf8CString)
    try systemCall("create a folder in \(parent)") { mkdtemp(&template) == nil ? -1 : 0 }
    return String(decoding: template.dropLast().map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
  }
}
