import Audit
import Configuration
import EventLoop
import Gatekeeper
import Logind
import Posix
import Prompting
import ThumblatchModel
import VarlinkServer
import Vault

/// The running agent: its parts, wired together. Its use cases are in extensions, one file for each area.
@ServiceActor
public final class Agent {
  private(set) var settings: Settings
  let configurationPath: String
  let vault: Vault
  let events: EventHub
  let scanner: Scanner
  let systemBus: SystemBus = SystemBus()
  let integrity: Integrity
  let runner: GateRunner
  let schedule: Schedule
  let accounts: Accounts
  let tokens: AccessTokens
  let deviceClients: DeviceClients
  let browserSignIns: BrowserSignIns = BrowserSignIns()
  let fingerReports: FingerReports
  let settlement: Settlement
  let paymentHistory: PaymentHistory
  let payments: Payments
  let push: PushService
  let changes: ChangeNotifier = ChangeNotifier()
  private let retention: Retention
  private var server: Server<Caller>?
  /// The socket's file, unless it is the service manager's.
  private var ownSocket: String?

  /// Keeps secrets out of core dumps and, if it can, out of swap, which it reports. Call it before any thread starts.
  public nonisolated static func prepareProcess() throws -> Bool {
    try OwnProcess.forbidDumps()
    OwnProcess.returnLargeBlocks()
    Vault.prepareProcess()
    return OwnProcess.lockMemory()
  }

  public init(_ settings: Settings, from path: String, isMemoryLocked: Bool) throws {
    (self.settings, configurationPath) = (settings, path)
    try Exposure.check(tree: settings.agent.stateDirectory)
    vault = try Vault(Vault.Settings(settings)) { [changes] in changes.post() }
    events = EventHub()
    scanner = Scanner(settings: settings, vault: vault.templates, events: events)
    integrity = Integrity(vault: vault, scanner: scanner, isMemoryLocked: isMemoryLocked)
    schedule = try Schedule(vault: vault, events: events, notice: settings.vault.notice)
    runner = try GateRunner(
      settings: Gate.Settings(settings), vault: vault, scanner: scanner, events: events,
      integrity: integrity)
    retention = try Retention(vault: vault, span: settings.retention)
    accounts = Accounts(settings.backends, runner: runner, events: events)
    tokens = AccessTokens(vault: vault, runner: runner)
    deviceClients = DeviceClients(vault: vault, runner: runner, accounts: accounts)
    let access = BackendAccess(
      vault: vault, runner: runner, events: events, accounts: accounts, tokens: tokens,
      deviceClients: deviceClients)
    let running = RunningPayments()
    fingerReports = FingerReports(access)
    settlement = Settlement(access, running: running)
    paymentHistory = PaymentHistory(access, running: running)
    payments = Payments(access, running: running, history: paymentHistory, settlement: settlement)
    push = PushService(access, settlement: settlement) { [scanner] in scanner.status?.state ?? .absent }
    runner.onSessionEnd = { [vault, tokens, browserSignIns, changes] in
      tokens.forgetAll()
      browserSignIns.sessionEnded()
      ServiceActor.spawn { await vault.unloadKey() }
      changes.post()
    }
    tokens.onLoginEnded = fingerReports.loginEnded
  }

  /// Opens the vault and the reader, and then the socket, unless one is given. Neither of the first two has to work.
  public func start(on given: Descriptor?) async throws {
    await scanner.start { await vault.open() }
    runner.log([AuditRecord(.started) { $0.detail = thumblatchVersion }])
    observeChanges()
    changes.notify()
    followSystemBus()
    let listener: Descriptor = try given ?? listen(at: settings.agent.socket)
    server = try Server(listener: listener, routes: servedRoutes, identify: identify)
    Log.info("listening on \(listener.name)")
  }

  /// Reads the configuration again. The session and an open prompt go on. It returns the changed keys that wait for a
  /// restart, and changes nothing if it throws.
  public func reload() throws -> [String] {
    var next: Settings = try Settings.load(from: configurationPath)
    let waiting: [String] = next.keepStartSettings(of: settings)
    guard next != settings else { return waiting }
    if next.backends != settings.backends {
      accounts.configure(next.backends)
      settlement.backendsChanged()
      push.backendsChanged()
    }
    (settings, retention.span) = (next, next.retention)
    runner.log([AuditRecord(.reloaded)])
    runner.send(.settingsChanged(Gate.Settings(next)))
    changes.notify()
    settlement.askAgain()
    return waiting
  }

  /// Whether only a restart brings the reader back, and nobody would lose anything by one.
  public var wantsRestart: Bool {
    let gate: Gate = runner.current
    return scanner.needsNewProcess && gate.sessionOperator == nil && gate.openPrompt(at: .now) == nil
      && !accounts.hasLocks
  }

  public func stop() async {
    runner.send(.lock)
    push.stop()
    settlement.stop()
    if let ownSocket { try? Files.remove(ownSocket) }
    await tokens.finishRefreshes()
    await runner.writes.finish()
    await scanner.stop()
  }

  /// Everything that follows a change in the session or the vault. The gate learns of it first.
  private func observeChanges() {
    changes.observe { [runner] in runner.send(.tick) }
    changes.observe(tokens.forgetEnded)
    changes.observe(EnrollmentEvents(vault: vault, events: events).update)
    changes.observe(schedule.update)
    changes.observe(retention.update)
    changes.observe(push.update)
    changes.observe(settlement.update)
    changes.observe(fingerReports.update)
    changes.observe { [scanner] in scanner.forgetDropped() }
  }

  /// The vault's contents. A vault that would not open is tried again, so that mending it needs no restart.
  @discardableResult
  func openCatalog() async throws(ThumblatchError) -> Catalog {
    if case .failure = vault.snapshot.catalog { await vault.open() }
    return try vault.catalog()
  }

  private func listen(at path: String) throws -> Descriptor {
    try Files.makeDirectory(Files.parent(of: path), mode: 0o755)
    // Anyone may connect; the caller's credentials decide what is answered.
    let listener: Descriptor = try UnixSocket.listen(at: path, mode: 0o666)
    ownSocket = path
    return listener
  }

  private func identify(_ peer: PeerCredentials) -> Result<Caller, ThumblatchError> {
    let caller = Caller(
      user: peer.user, groups: peer.groups, agentUser: Users.current,
      appGroup: Users.id(ofGroup: settings.agent.group),
      adminGroup: Users.id(ofGroup: settings.agent.adminGroup))
    return caller.map(Result.success)
      ?? .failure(
        ThumblatchError(.notPermitted, "Unix user \(peer.user) is not in the group \(settings.agent.group)."))
  }
}

extension Vault.Settings {
  fileprivate init(_ settings: Configuration.Settings) {
    self.init(
      folder: settings.agent.stateDirectory, anchor: AnchorKind(rawValue: settings.vault.anchor.rawValue),
      tcti: settings.vault.tcti)
    (rekeysOnPIN, auditLimit, pcrs) = (settings.vault.rekeyOnPIN, settings.auditEntries, settings.vault.pcrs)
    paymentLimit = settings.vault.maxPayments ?? .max
  }
}

extension Gate.Settings {
  fileprivate init(_ settings: Configuration.Settings) {
    self.init()
    times = settings.lock
    selfEnroll = settings.reader.selfEnroll
    refused = settings.refusedWeaknesses
    recoveryKey = settings.vault.recoveryKey?.x963
    for backend in settings.backends {
      backendUsers[backend.name] = backend.users
      refreshProofs[backend.name] = backend.refreshProof
      managerRules[backend.name] = backend.managerRules
      approvalProofs[backend.name] = backend.approvalProof
    }
  }
}
