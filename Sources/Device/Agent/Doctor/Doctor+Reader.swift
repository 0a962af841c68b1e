import ThumblatchAPI
import Vault

/// The diagnosis of the reader, the enrolled fingers and their neighbours on the system bus.
extension Diagnostics {
  private static let stopFprintd: String = "Run systemctl mask --now fprintd."

  func readerChecks() async -> [Check] {
    await scanner.awaitFirstStatus()
    // The checks of the reader and the vault name what would make this fail.
    try? await scanner.survey()
    return [
      readerCheck, driverCheck, sandboxCheck, choiceCheck, fingerCheck, chipCheck, fprintdCheck, logindCheck,
    ]
    .compactMap { $0 }
  }

  private var readerCheck: Check {
    switch scanner.ability {
    case .ready: return .ok("reader", "\(scanner.identity?.name ?? "The reader") is ready.")
    case .cooling(let cause, _):
      return .warning("reader", cause, "Wait about \(scanner.coolingLeft ?? 0) s. PINs work meanwhile.")
    case .unavailable(let cause):
      let remedy: String =
        systemBus.fprintdIsRunning && scanner.status?.state == .failed
        ? Self.stopFprintd
        : "Check its cable, that libfprint supports it, the device setting, and that the agent's user may open it."
      let isNeeded: Bool = (try? vault.catalog().operators.values.contains { !$0.templates.isEmpty }) == true
      return Check(
        name: "reader", state: isNeeded || scanner.status?.state == .failed ? .failed : .warning,
        detail: cause, remedy: "\(remedy) PINs work meanwhile.")
    }
  }

  private var driverCheck: Check? {
    let version: String? = scanner.status?.host?.libraryVersion
    guard let identity = scanner.identity, let defect = identity.quirks.defect(in: version) else {
      return nil
    }
    return .warning(
      "driver",
      "In libfprint \(version ?? "of this version"), the driver \(identity.driver) \(defect.effect).",
      defect.mendedIn.map { "Install libfprint \($0) or later." }
        ?? "No version of libfprint up to 1.94.10 mends this. Another model of reader avoids it.")
  }

  private var sandboxCheck: Check? {
    guard let host = scanner.status?.host else { return nil }
    let gaps: [(reach: String, means: String)] =
      (host.confinesFiles ? [] : [("read and change the state folder and use the TPM", "Landlock")])
      + (host.confinesCalls ? [] : [("reach the network and the agent's socket", "seccomp filters")])
    guard !gaps.isEmpty else {
      return .ok("driver_sandbox", "The reader's driver is kept from the vault, the TPM and the network.")
    }
    return .warning(
      "driver_sandbox",
      "A USB device that takes over the reader's driver could \(gaps.map(\.reach).joined(separator: ", and ")).",
      "Use a kernel with \(gaps.map(\.means).joined(separator: " and ")) switched on.")
  }

  private var choiceCheck: Check? {
    guard settings.reader.device == nil, let status = scanner.status, let identity = status.identity,
      !status.others.isEmpty
    else { return nil }
    return .warning(
      "readers",
      "\(identity.driver)/\(identity.deviceID) is used, and not \(status.others.joined(separator: " or ")). That may change at the next start.",
      "Name one as device in the [reader] section.")
  }

  private var fingerCheck: Check? {
    let operators: [StoredOperator] =
      (try? vault.catalog().operators.values.sorted { $0.name < $1.name }) ?? []
    let stale: [String] = operators.flatMap { stored in
      scanner.staleFingers(in: stored).map {
        "\($0.finger.rawValue) of \(stored.name.description.quoted) (\($0.reason.explanation))"
      }
    }
    guard !stale.isEmpty else { return nil }
    let rest: String = stale.count > 10 ? ", and \(stale.count - 10) more" : ""
    return .warning(
      "fingers", "These need enrolling again: \(stale.prefix(10).joined(separator: ", "))\(rest).",
      "Run thumblatch enroll NAME FINGER --ask-operator. PINs work meanwhile, and a finger whose touches do not all match may still unlock."
    )
  }

  private var chipCheck: Check? {
    let (pending, foreign) = (scanner.chip.pendingErasures, scanner.foreignPrints)
    if pending > 0 {
      return .warning(
        "chip", "Prints that were removed from the vault are still on a reader's chip: \(pending).",
        "Plug that reader in. If it has been destroyed, remove chip-erasures.json from the state folder, and restart the agent."
      )
    }
    guard let foreign else { return nil }
    return foreign == 0
      ? .ok("chip", "Every print on the chip is an operator's.")
      : .warning(
        "chip", "Prints on the chip that are no operator's: \(foreign). They unlock nothing.",
        "If no other program needs them, run thumblatch reader prune.")
  }

  private var fprintdCheck: Check? {
    systemBus.fprintdIsRunning
      ? .warning("fprintd", "fprintd is running, and only one program can hold the reader.", Self.stopFprintd)
      : nil
  }

  private var logindCheck: Check {
    guard let trouble = systemBus.logind.trouble else {
      return .ok("logind", "Sleep waits until the reader is closed.")
    }
    return .warning(
      "logind", trouble,
      "If this device sleeps, let the agent reach systemd-logind, which needs polkitd. Waking from sleep locks it even so."
    )
  }
}
