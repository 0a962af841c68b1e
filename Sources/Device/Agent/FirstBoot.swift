import BackendClients
import EventLoop
import Gatekeeper
import Posix
import Prompting
import Remote
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Sets the device up and joins its fleet with nobody present, if a join file lies beside the configuration.
///
/// It stores nothing of its own. Each step looks whether it is still needed, so a restart goes on where it left off.
@ServiceActor
final class FirstBoot {
  /// Each attempt to make a vault may write to the TPM, so one that keeps failing is not repeated for ever.
  private static let mostAttemptsAtVault: Int = 3
  /// The failures that no waiting mends.
  private static let lastingFailures: Set<ErrorCode> = [
    .invalidRequest, .notFound, .notPermitted, .alreadyExists, .deviceRevoked,
  ]

  /// Nil where there is nothing to do.
  private(set) var info: FirstBootInfo?

  private let vault: Vault
  private let runner: GateRunner
  private let joining: Joining
  private let settings: LiveSettings
  private let configurationPath: String
  private let job: RetryingJob = RetryingJob("setting the device up from its join file")
  private var attemptsAtVault: Int = 0
  private var wasReset: Bool = false

  init(vault: Vault, runner: GateRunner, joining: Joining, settings: LiveSettings, configurationPath: String)
  {
    (self.vault, self.runner, self.joining) = (vault, runner, joining)
    (self.settings, self.configurationPath) = (settings, configurationPath)
    job.work = { [weak self] in try await self?.attempt() }
  }

  var files: [JoinFile] { JoinFile.all(beside: configurationPath) }

  var siteKeyFile: SiteKeyFile? { SiteKeyFile(in: settings.agent.stateDirectory) }

  /// At the agent's start and after a reload. It tries at once, also where it had given up.
  func start() {
    guard !wasReset else { return }
    attemptsAtVault = 0
    info = isDone ? nil : files.first.map { $0.waiting("It has just begun.") }
    if info != nil { job.start() }
  }

  func stop() { job.stop() }

  /// Whoever resets a device may mean to retire it or to make an image of it, so it stays blank while this agent runs.
  /// Returns what to tell them.
  func stopForReset() -> String? {
    job.stop()
    wasReset = true
    let file: JoinFile? = files.first
    info = file?.stopped("The device was reset, and sets itself up again when the agent next starts.")
    return file.map {
      "When the agent next starts, it sets the device up again, unless you delete \($0.path)."
    }
  }

  /// Someone may have joined the device by hand.
  func update() { if info != nil, isDone { info = nil } }

  private var isDone: Bool { joining.fleetInfo != nil && siteKeyFile == nil }

  /// The steps, in order. One that is added here also belongs in `isDone`.
  private func advance(with file: JoinFile) async throws {
    let code: String = try file.code()
    try joining.check(code: code, backend: file.backend)
    try joining.check(siteKey: siteKeyFile?.key())
    try await makeVaultIfNone(for: file)
    if joining.fleetInfo == nil {
      _ = try await joining.join(Join(joinCode: code, backend: file.backend), Self.rootsCall)
    }
    guard let siteKeyFile else { return }
    _ = try await joining.admit(AdmitToSite(siteKey: siteKeyFile.key()), Self.rootsCall)
    try siteKeyFile.destroy()
  }

  private func attempt() async throws {
    let files: [JoinFile] = files
    guard let file = files.first, !isDone else {
      info = nil
      return
    }
    do {
      try checkIsMeant(file, among: files)
      try await advance(with: file)
      Log.info("set the device up from \(file.path.printable)")
      if !Task.isCancelled { info = nil }
    } catch  where !Task.isCancelled {
      let failure: ThumblatchError = error as? ThumblatchError ?? ThumblatchError(.serverError, "\(error)")
      guard Self.lastingFailures.contains(failure.code) || attemptsAtVault >= Self.mostAttemptsAtVault else {
        info = file.waiting(failure.message)
        throw error
      }
      info = file.stopped(failure.message)
      Log.error("gave up setting the device up from \(file.path.printable): \(failure.message.printable)")
    }
  }

  private func checkIsMeant(_ file: JoinFile, among files: [JoinFile]) throws(ThumblatchError) {
    guard files.count == 1 else {
      throw ThumblatchError(
        .invalidRequest,
        "A device joins one fleet, and there are several join files: \(files.map(\.path).joined(separator: ", "))."
      )
    }
    let names: [String] = settings.backends.filter(\.orders).map(\.name)
    guard names.isEmpty || names.contains(file.backend) else {
      throw ThumblatchError(
        .invalidRequest,
        "A join file is named after a backend that has orders = yes. Call it "
          + "\(names.map { "\($0).join" }.joined(separator: " or ")).")
    }
  }

  private func makeVaultIfNone(for file: JoinFile) async throws {
    do {
      try await vault.openCatalog()
      return
    } catch {
      guard error.code == .unprovisioned else { throw error }
    }
    // The device gets its identity only once it can join. So an image that was started without a network has none.
    try await joining.checkAnswers(file.backend)
    // This only reads, and throws until the TPM answers.
    if await vault.maintenance.setupNeedsTPM { _ = try await vault.maintenance.straySlots() }
    try Task.checkCancellation()
    attemptsAtVault += 1
    do {
      let note: String? = try await vault.maintenance.setUp(
        runner.authorize(.maintain(.setup), for: Self.rootsCall), technician: nil)
      if let note { Log.info(note) }
    } catch {
      // Someone may have run `setup` meanwhile.
      guard error.code == .alreadyExists else { throw error }
    }
    attemptsAtVault = 0
    await runner.writes.finish()
  }

  /// Only root or the agent's user can have put the file there, and it speaks for them.
  private static var rootsCall: Call {
    Call(caller: Caller(user: Users.current, standing: .owner), options: PromptOptions(), wantsEvents: false)
    {
      _ in
    }
  }
}

extension JoinFile {
  fileprivate func waiting(_ cause: String) -> FirstBootInfo {
    FirstBootInfo(file: path.printable, retrying: true, cause: cause.printable)
  }

  fileprivate func stopped(_ cause: String) -> FirstBootInfo {
    FirstBootInfo(file: path.printable, retrying: false, cause: cause.printable)
  }
}
