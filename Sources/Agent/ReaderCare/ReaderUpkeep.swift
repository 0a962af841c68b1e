import EventLoop
import Gatekeeper
import Logind
import Prompting
import Reader
import ThumblatchAPI
import ThumblatchModel
import Vault

/// What the rest of the machine, and a technician, can ask of the reader.
extension Agent {
  func followSystemBus() {
    systemBus.logind.onSleep = { [runner, scanner] in
      runner.send(.willSleep)
      return scanner.sleep()
    }
    systemBus.logind.onWake = { [runner, scanner] in
      runner.send(.tick)
      scanner.wake()
    }
    systemBus.logind.onLock = { [runner] in runner.send(.lock) }
    systemBus.onFprintdChange = { [scanner] in scanner.noteFprintd(isRunning: $0) }
    systemBus.start()
  }

  func pruneReader(_ request: PruneReader, _ call: Call) async throws -> PruneReport {
    _ = try runner.current.technician(for: call.caller)
    guard runner.current.openPrompt(at: .now) == nil else {
      throw ThumblatchError.promptIsOpen
    }
    guard let identity = scanner.status?.identity, let sensor = scanner.sensor else {
      throw ThumblatchError(.readerUnavailable, scanner.status?.detail ?? ReaderState.noneFound)
    }
    guard identity.hasStorage else { return PruneReport(removed: 0) }
    await scanner.chip.catchUp()
    try await scanner.chip.compare(as: sensor)
    guard let foreign = scanner.chip.foreign else {
      let grant: Grant = try await runner.authorize(
        .pruneReader(clearsAll: true), purpose: "Remove every print from the reader", for: call)
      try runner.confirm(grant.terms)
      try await scanner.chip.clear()
      return PruneReport(removed: nil)
    }
    guard !foreign.isEmpty else { return PruneReport(removed: 0) }
    let grant: Grant = try await runner.authorize(
      .pruneReader(clearsAll: false),
      purpose: "Remove the reader's prints that are no operator's (\(foreign.count))", for: call)
    try runner.confirm(grant.terms)
    return PruneReport(removed: try await scanner.chip.prune(foreign))
  }
}
