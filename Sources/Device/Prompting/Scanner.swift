import Configuration
import EventLoop
import Gatekeeper
import Posix
import Reader
import ThumblatchAPI
import ThumblatchModel
import Vault

/// The reader as the service loop sees it: it brings the vault's templates and the reader together.
@ServiceActor
package final class Scanner {
  /// A chip that fails at every deletion must not be kept failing.
  private static let erasureTries: Int = 3
  private static let longestStop: Duration = .seconds(5)

  package private(set) var status: ReaderStatus?
  /// The last reader that was present, so that a passing fault does not make its fingers look foreign.
  package private(set) var identity: ReaderIdentity?
  var onChange: @ServiceActor () -> Void = {}

  /// By a template's id, why it does not open.
  package var damaged: [String: ThumblatchError] = [:]
  var isSurveyDue: Bool = false
  package private(set) lazy var chip: Chip = Chip(reader: reader, vault: vault, stateFolder: stateFolder)
  let vault: TemplateStore

  private let settings: ReaderSettings
  private let stateFolder: String
  private let events: EventHub
  private let firstStatus: Promise<Void> = Promise()
  private var isStarted: Bool = false
  private var scan: Task<Void, Never>?
  private let deletions: SerialTasks = SerialTasks()
  /// Starting, sleeping and stopping the reader.
  private let powerChanges: SerialTasks = SerialTasks()
  /// It has been ready since it was last absent.
  private var hasArrived: Bool = false
  private var erasureTriesLeft: Int = 0
  private lazy var reader: Reader = Reader(allowVirtual: settings.allowVirtual, device: settings.device) {
    [weak self] status in
    ServiceActor.post { self?.update(status) }
  }

  package init(settings: Configuration.Settings, vault: TemplateStore, events: EventHub) {
    (self.settings, stateFolder) = (settings.reader, settings.agent.stateDirectory)
    (self.vault, self.events) = (vault, events)
  }

  /// It returns at the reader's first status, which also comes if opening it hangs.
  package func start(while openVault: @ServiceActor () async -> Void) async {
    await chip.start()
    wake()
    await openVault()
    await firstStatus.value()
    isStarted = true
    careForReader(after: nil, now: status?.state ?? .absent)
  }

  /// It does not wait long for a driver that may never answer.
  package func stop() async {
    let done = Promise<Void>()
    ServiceActor.spawn { [self] in
      await finishForgetting()
      await powerChanges.add { [reader] in await reader.stop() }.value
      done.resolve(())
    }
    ServiceActor.spawn {
      await Loop.service.pause(for: Self.longestStop)
      done.resolve(())
    }
    await done.value()
  }

  /// A driver that hangs before it has ever opened would do so in a new process too.
  package var needsNewProcess: Bool { status?.isStuck == true && identity != nil }

  /// The task ends when the reader is closed.
  package func sleep() -> Task<Void, Never> { powerChanges.add { [reader] in await reader.sleep() } }
  package func wake() { powerChanges.add { [reader] in await reader.start() } }

  package func noteFprintd(isRunning: Bool) {
    ReaderActor.spawn { [reader] in reader.noteFprintd(isRunning: isRunning) }
  }

  /// Whole seconds.
  package var coolingLeft: Int? { status?.coolsUntil.map { max(($0 - .now).secondsRoundedUp, 1) } }

  package var foreignPrints: Int? { status?.identity == nil ? nil : chip.foreign?.count }

  package var info: ReaderInfo {
    let present: ReaderIdentity? = status?.identity
    var info = ReaderInfo(
      state: status?.state ?? .absent, simulated: present?.isVirtual ?? false, name: present?.name,
      driver: present?.driver, matchOnChip: present?.matchesOnChip,
      searchLimit: present.map { _ in searchLimit }, detail: status?.detail,
      simulatorSocket: present?.simulatorSocket)
    (info.deviceId, info.looseThreshold) = (present?.deviceID, present?.hasLooseThreshold)
    (info.retryAfter, info.foreignPrints) = (coolingLeft, foreignPrints == 0 ? nil : foreignPrints)
    info.others = status?.others.isEmpty == false ? status?.others : nil
    info.pendingErasures = chip.pendingErasures > 0 ? chip.pendingErasures : nil
    return info
  }

  package var sensor: Sensor? { identity.map { Sensor(driver: $0.driver, device: $0.deviceID) } }

  /// The most fingers that one touch is compared with when no name is given.
  package var searchLimit: Int {
    guard identity?.canIdentify != false else { return 1 }
    return settings.searchLimit ?? (identity?.hasLooseThreshold == true ? 10 : 50)
  }

  package var ability: ReaderAbility {
    if let until = status?.coolsUntil, let cause = status?.detail { return .cooling(cause, until: until) }
    guard status?.state == .ready || status?.state == .scanning else {
      return .unavailable(status?.detail ?? ReaderState.noneFound)
    }
    return .ready(searchLimit: searchLimit)
  }

  /// Waits for one usable touch, and reports whose it was. After `disarm` it reports nothing.
  func arm(
    for people: [OperatorID], prompt: String,
    report: @escaping @ServiceActor (Result<OperatorID?, ThumblatchError>) -> Void
  ) {
    disarm()
    scan = ServiceActor.spawn(isUrgent: true) { [self] in
      do throws(ThumblatchError) {
        let finger: EnrolledFinger? = try await identify(among: people, prompt: prompt)
        guard !Task.isCancelled else { return }
        report(.success(finger?.operator))
        // The date only serves to order and to retire templates.
        if let finger { try? await vault.noteUse(of: finger.finger, by: finger.operator) }
      } catch {
        guard !Task.isCancelled else { return }
        events.tell(Event(.fault) { ($0.id, $0.message) = (prompt, error.message) })
        report(.failure(error))
      }
    }
  }

  func disarm() {
    scan?.cancel()
    scan = nil
    events.readerStopped()
  }

  /// Takes the touches of a new finger, after one that shows that it is not enrolled already.
  package func enroll(
    _ finger: Finger, for id: OperatorID, prompt: String, onProgress: @escaping @ServiceActor () -> Void
  ) async throws(ThumblatchError) -> [Secret] {
    let operators: [OperatorID: StoredOperator] = try vault.catalog().operators
    defer { chip.enrollmentEnded() }
    await chip.catchUp()
    let own: Int = operators[id]?.templates.count { $0.sensor == sensor } ?? 0
    let people: [OperatorID] = [id] + operators.keys.filter { $0 != id }.sorted()
    if let known = try await match(among: people, limit: own + searchLimit, prompt: prompt) {
      let whose: String =
        known.operator == id ? "as this operator's \(known.finger.rawValue)" : "for another operator"
      throw ThumblatchError(.duplicateFinger, "This finger is already enrolled \(whose). Use another finger.")
    }
    onProgress()
    return try await relaying(to: prompt, onProgress: onProgress) { [reader] progress throws(ReaderError) in
      try await reader.enroll(finger, progress: progress)
    }
  }

  /// Starts to delete from the chip the prints that the vault's commits have dropped, or tried to.
  package func forgetDropped() {
    let prints: [Secret] = vault.takeDroppedPrints()
    if !prints.isEmpty { deletions.add { [self] in await forget(prints) } }
  }

  /// Returns when every print that has been dropped so far is off the chip, or noted for later.
  package func finishForgetting() async {
    forgetDropped()
    await deletions.finish()
  }

  /// Takes prints that the vault does not name off their reader's chip. Returns how many wait for that reader.
  @discardableResult
  package func forget(_ prints: [Secret]) async -> Int {
    let waiting: Int = await chip.forget(prints)
    guard waiting > 0 else { return 0 }
    // The reader may have come back before they were noted.
    erasureTriesLeft = Self.erasureTries
    if case .ready = ability { retryErasures() }
    return waiting
  }

  /// Nil for a miss, and without a touch where there is nothing to compare with.
  package func match(
    among people: [OperatorID], limit: Int = .max, prompt: String
  ) async throws(ThumblatchError) -> EnrolledFinger? {
    let fingers: [EnrolledFinger] = try await gallery(of: people, limit: limit)
    // Whoever enrolls a lost finger again must not be told that the chip has lost it.
    let operators: [OperatorID: StoredOperator] = try vault.catalog().operators
    let working: [EnrolledFinger] = fingers.filter { finger in
      operators[finger.operator]?.templates.contains { $0.finger == finger.finger && canCheck($0) } == true
    }
    return working.isEmpty ? nil : try await match(working, prompt: prompt)
  }

  /// Nil only for a miss.
  private func identify(among people: [OperatorID], prompt: String) async throws(ThumblatchError)
    -> EnrolledFinger?
  {
    let fingers: [EnrolledFinger] = try await gallery(of: people, limit: .max)
    try await requireWorkingFinger(among: people)
    return try await match(fingers, prompt: prompt)
  }

  private func match(_ gallery: [EnrolledFinger], prompt: String) async throws(ThumblatchError)
    -> EnrolledFinger?
  {
    let index: Int? = try await relaying(to: prompt) { [reader] progress throws(ReaderError) in
      try await reader.match(gallery.map(\.prints), progress: progress)
    }
    return index.flatMap { gallery.indices.contains($0) ? gallery[$0] : nil }
  }

  /// Runs a call of the reader and turns its progress into the prompt's events.
  private func relaying<Value>(
    to prompt: String, onProgress: @escaping @ServiceActor () -> Void = {},
    _ call: @ServiceActor (@escaping @Sendable (ScanProgress) -> Void) async throws(ReaderError) -> Value
  ) async throws(ThumblatchError) -> Value {
    let ended = Promise<Void>()
    defer {
      ended.resolve(())
      if !Task.isCancelled { events.readerStopped() }
    }
    do {
      return try await withTaskCancellationHandler { () throws(ReaderError) -> Value in
        try await call { [events] progress in
          ServiceActor.post {
            guard ended.resolved == nil else { return }
            if case .stage = progress { onProgress() }
            events.tell(Event(progress, prompt: prompt))
          }
        }
      } onCancel: {
        ServiceActor.post { ended.resolve(()) }
      }
    } catch {
      if error as? ReaderError == .lost { surveySoon() }
      throw ThumblatchError(fromReader: error)
    }
  }

  private func update(_ new: ReaderStatus) {
    let old: ReaderState? = status?.state
    status = new
    identity = new.identity ?? identity
    if new.state != old {
      if isStarted { careForReader(after: old, now: new.state) }
      let event = Event(.reader) { [coolingLeft] in
        ($0.state, $0.reason, $0.retryAfter) = (new.state.rawValue, new.detail, coolingLeft)
      }
      // Whoever was told to touch must hear that it is no use.
      if old == .scanning, new.state != .ready {
        events.tellEveryone(event)
      } else {
        events.tellWatchers(event)
      }
    }
    // A gate that heard of the reader before the vault is open would try to save its empty counters.
    if isStarted { onChange() }
    firstStatus.resolve(())
  }

  private func careForReader(after old: ReaderState?, now new: ReaderState) {
    if old == nil || new == .absent {
      (hasArrived, erasureTriesLeft) = (false, Self.erasureTries)
      chip.readerLeft()
    }
    guard new == .ready, old == nil || old == .absent || old == .failed else { return }
    if !hasArrived { surveySoon() }
    hasArrived = true
    retryErasures()
  }

  private func retryErasures() {
    guard chip.pendingErasures > 0, erasureTriesLeft > 0 else { return }
    erasureTriesLeft -= 1
    ServiceActor.spawn { [chip] in await chip.catchUp() }
  }
}

extension Event {
  fileprivate init(_ progress: ScanProgress, prompt: String) {
    self =
      switch progress {
      case .touch: Event(.touch)
      case .retry(let reason): Event(.retry) { $0.reason = reason.rawValue }
      case .stage(let done, let total): Event(.stage) { ($0.done, $0.total) = (done, total) }
      }
    id = prompt
  }
}

extension ThumblatchError {
  package init(fromReader error: any Error) {
    switch error as? ReaderError {
    case .cancelled, nil: self.init(.cancelled, "The scan was cancelled.")
    case .unavailable(let cause): self.init(.readerUnavailable, cause)
    case .lost:
      self.init(.readerUnavailable, "The fingerprint reader no longer holds that finger. Enroll it again.")
    case .full: self.init(.readerFull, "The reader has no room for another finger. Remove one first.")
    case .duplicate: self.init(.duplicateFinger, "The reader already holds this finger. Use another finger.")
    }
  }
}
