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
final class Scanner {
  private(set) var status: ReaderStatus?
  /// The last reader that was present, so that a passing fault does not make its fingers look foreign.
  private(set) var identity: ReaderIdentity?
  var onChange: @ServiceActor () -> Void = {}

  private let settings: ReaderSettings
  private let vault: Vault
  private let audience: Audience
  private var scan: Task<Void, Never>?
  private lazy var reader: Reader = Reader(allowVirtual: settings.allowVirtual) { [weak self] status in
    ServiceActor.post { self?.update(status) }
  }

  init(settings: ReaderSettings, vault: Vault, audience: Audience) {
    (self.settings, self.vault, self.audience) = (settings, vault, audience)
  }

  func start() async { await reader.start() }
  func stop() async { await reader.stop() }

  var sensor: Sensor? { identity.map { Sensor(driver: $0.driver, device: $0.deviceID) } }

  /// The most fingers that one touch is compared with when no name is given.
  var searchLimit: Int {
    guard identity?.canIdentify != false else { return 1 }
    return settings.searchLimit ?? (identity?.hasLooseThreshold == true ? 10 : 50)
  }

  var ability: ReaderAbility {
    guard status?.state == .ready || status?.state == .scanning else {
      return .unavailable(status?.detail ?? "No fingerprint reader was found.")
    }
    return .ready(searchLimit: searchLimit)
  }

  /// Waits for one usable touch, and reports whose it was. After `disarm` it reports nothing.
  func arm(
    for people: [OperatorID], prompt: String,
    report: @escaping @ServiceActor (Result<OperatorID?, ThumblatchError>) -> Void
  ) {
    disarm()
    scan = ServiceActor.spawn { [self] in
      do throws(ThumblatchError) {
        let finger: EnrolledFinger? = try await match(among: people, prompt: prompt)
        guard !Task.isCancelled else { return }
        report(.success(finger?.operator))
        // The date only serves to order and to retire templates.
        if let finger { try? await vault.noteUse(of: finger.finger, by: finger.operator) }
      } catch {
        guard !Task.isCancelled else { return }
        audience.tell(Event(.fault) { ($0.id, $0.message) = (prompt, error.message) })
        report(.failure(error))
      }
    }
  }

  func disarm() {
    scan?.cancel()
    scan = nil
    audience.readerStopped()
  }

  /// Takes the touches of a new finger, after one that shows that it is not enrolled already.
  func enroll(
    _ finger: Finger, for id: OperatorID, prompt: String, onProgress: @escaping @ServiceActor () -> Void
  ) async throws(ThumblatchError) -> [Secret] {
    let bags: [OperatorID: OperatorBag] = try vault.catalog().operators
    let own: Int = bags[id]?.templates.count { $0.sensor == sensor } ?? 0
    let people: [OperatorID] = [id] + bags.keys.filter { $0 != id }.sorted()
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

  /// Takes prints off a match-on-chip reader. Those left behind match nobody, since no template names them.
  func forget(_ prints: [Secret]) async {
    guard identity?.matchesOnChip == true, !prints.isEmpty else { return }
    do { try await reader.forget(prints) } catch { Log.warning("prints stay on the reader: \(error)") }
  }

  /// Nil for a miss, and without a touch where there is nothing to compare with.
  private func match(
    among people: [OperatorID], limit: Int = .max, prompt: String
  ) async throws(ThumblatchError) -> EnrolledFinger? {
    guard let sensor else { throw ThumblatchError(.readerUnavailable, "No fingerprint reader was found.") }
    let gallery: [EnrolledFinger] = try await vault.gallery(of: people, for: sensor, limit: limit)
    guard !gallery.isEmpty else { return nil }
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
      if !Task.isCancelled { audience.readerStopped() }
    }
    do {
      return try await withTaskCancellationHandler { () throws(ReaderError) -> Value in
        try await call { [audience] progress in
          ServiceActor.post {
            guard ended.resolved == nil else { return }
            if case .stage = progress { onProgress() }
            audience.tell(Event(progress, prompt: prompt))
          }
        }
      } onCancel: {
        ServiceActor.post { ended.resolve(()) }
      }
    } catch {
      throw ThumblatchError(fromReader: error)
    }
  }

  private func update(_ new: ReaderStatus) {
    let old: ReaderState? = status?.state
    status = new
    identity = new.identity ?? identity
    if new.state != old {
      let event = Event(.reader) { ($0.state, $0.reason) = (new.state.rawValue, new.detail) }
      // Whoever was told to touch must hear that it is no use.
      if old == .scanning, new.state != .ready {
        audience.tellEveryone(event)
      } else {
        audience.tellWatchers(event)
      }
    }
    onChange()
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
  fileprivate init(fromReader error: any Error) {
    switch error as? ReaderError {
    case .cancelled, nil: self.init(.cancelled, "The scan was cancelled.")
    case .unavailable(let cause): self.init(.readerUnavailable, cause)
    case .full: self.init(.readerFull, "The reader has no room for another finger. Remove one first.")
    case .duplicate: self.init(.duplicateFinger, "The reader already holds this finger. Use another finger.")
    }
  }
}
