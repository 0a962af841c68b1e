import EventLoop
import Gatekeeper
import Logind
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
      try requireNoFingers(on: sensor)
      try await askTechnician("Remove every print from the reader", call)
      try requireNoFingers(on: sensor)
      try await scanner.chip.clear()
      return PruneReport(removed: nil)
    }
    guard !foreign.isEmpty else { return PruneReport(removed: 0) }
    try await askTechnician("Remove the reader's prints that are no operator's (\(foreign.count))", call)
    return PruneReport(removed: try await scanner.chip.prune(foreign))
  }

  private func askTechnician(_ purpose: String, _ call: Call) async throws {
    _ = try runner.current.technician(for: call.caller)
    _ = try await runner.authorize(.verify(.fingerOrPIN, role: nil, holder: nil), purpose: purpose, for: call)
  }

  private func requireNoFingers(on sensor: Sensor) throws {
    guard try vault.catalog().operators.values.flatMap(\.templates).allSatisfy({ $0.sensor != sensor }) else {
      throw ThumblatchError(
        .notPermitted, "This reader cannot list its prints, only clear them all. Unenroll every finger first."
      )
    }
  }
}
