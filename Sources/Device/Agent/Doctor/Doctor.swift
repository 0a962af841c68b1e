import Accounts
import BackendClients
import Configuration
import EventLoop
import HTTP
import Logind
import Posix
import Prompting
import Remote
import ThumblatchAPI
import ThumblatchModel
import Vault

/// The diagnosis. It changes nothing, and works on a locked device, a full disk or a vault that will not open.
@ServiceActor
struct Diagnostics {
  private static let enoughSpace: UInt64 = 16 << 20

  let vault: Vault
  let runner: GateRunner
  let scanner: Scanner
  let systemBus: SystemBus
  let integrity: Integrity
  let deviceClients: DeviceClients
  let firstBoot: FirstBoot
  let joining: Joining
  let settings: LiveSettings
  let configurationPath: String

  var routes: [APIRoute] {
    [APIRoute(doctor, needsVault: false)]
  }

  func doctor(_ request: Doctor, _ call: Call) async throws -> Diagnosis {
    _ = try await runner.authorize(.inspect, for: call)
    var checks: [Check] =
      await vaultChecks() + tpmChecks() + readerChecks() + [permissionCheck, clockCheck, diskCheck]
    checks += integrity.weaknesses.map { weakness in
      Check(
        name: weakness.rawValue, state: settings.refusedWeaknesses.contains(weakness) ? .failed : .warning,
        detail: weakness.cause, remedy: weakness.remedy)
    }
    checks += await paymentChecks() + standingChecks() + budgetChecks + firstBootChecks
    for backend in settings.backends { checks.append(await check(backend)) }
    return Diagnosis(healthy: !checks.contains { $0.state == .failed }, checks: checks)
  }

  private func vaultChecks() async -> [Check] {
    let catalog: Catalog
    do {
      catalog = try await vault.openCatalog()
    } catch {
      guard error.code != .unprovisioned || firstBoot.info == nil else {
        return [.failed("vault", "This device has no vault yet.", "See the check join_file.")]
      }
      return [.failed("vault", error.message, error.remedy)]
    }
    let opened: Check =
      catalog.isRevoked
      ? .failed("vault", "The backend has revoked this device.", "Run thumblatch reset, and set it up again.")
      : .ok("vault", "It is open, with the \(catalog.anchor.rawValue) anchor.")
    let steps: [Check] = await vault.maintenance.selfTest().map { step in
      var check: Check =
        switch step.outcome {
        case .success(let detail): .ok(step.name, detail)
        case .failure(let error): .failed(step.name, error.message, error.remedy)
        }
      check.milliseconds = (step.time / .microseconds(10)).rounded() / 100
      return check
    }
    let wear: Check? = catalog.wearWarning(budget: settings.vault.writeBudget).map {
      .warning(
        "wear", $0, "Look in the log for what replaces the vault key so often, or plan to replace the TPM.")
    }
    let health: TPMHealth? = try? await vault.maintenance.tpmHealth()
    let lockout: Check? =
      health?.isInLockout != true
      ? nil
      : .warning(
        "lockout", "The TPM is in its dictionary-attack lockout. That does not stop the vault.",
        "Find the other software that causes it, and wait, or run tpm2_dictionarylockout --clear-lockout.")
    return [opened] + steps
      + [
        wear, lockout, scheduleCheck(catalog), health.flatMap(sealingCheck), health.flatMap(attestationCheck),
      ]
      .compactMap { $0 }
  }

  /// What the self-test does not cover: a TPM that no vault uses yet, or that holds another vault's slots.
  private func tpmChecks() async -> [Check] {
    let isBlank: Bool =
      if case .failure(let error) = vault.snapshot.catalog { error.code == .unprovisioned } else { false }
    let (anchor, pcrs) = (settings.vault.anchor, settings.vault.pcrs)
    var checks: [Check] = []
    if !pcrs.isEmpty, (try? vault.catalog().anchor == .file) ?? (isBlank && anchor == .file) {
      checks.append(
        .warning(
          "sealing", "The configuration asks for the PCRs \(pcrs), and the file anchor cannot be sealed.",
          "Set the device up with anchor = tpm, or remove the pcrs setting."))
    }
    do {
      if let stray = try await vault.maintenance.straySlots() {
        checks.append(.warning("tpm", stray, MaintenanceStore.straySlotsRemedy))
      } else if isBlank, anchor != .file {
        checks.append(.ok("tpm", "It answers."))
      }
    } catch {
      let remedy: String = "Check the tcti setting, and that the agent's user may open the TPM."
      if isBlank {
        checks.append(
          await vault.maintenance.setupNeedsTPM
            ? .failed("tpm", error.message, remedy)
            : .warning("tpm", "\(error.message) Setup would take the file anchor.", remedy))
      }
    }
    return checks
  }

  /// A key at its limit of versions is no longer rotated, and no caller is there to be told.
  private func scheduleCheck(_ catalog: Catalog) -> Check? {
    let stuck: [String] = catalog.owners.flatMap(catalog.items)
      .filter { $0.nextRotation != nil && $0.versions.count >= Limits.keyVersions }.map(\.name.quoted)
    guard !stuck.isEmpty else { return nil }
    return .warning(
      "schedule",
      "At the limit of \(Limits.keyVersions) versions, and so no longer rotated: \(stuck.sorted().joined(separator: ", ")).",
      "Run thumblatch key retire NAME.")
  }

  private func sealingCheck(_ health: TPMHealth) -> Check? {
    guard health.sealedPCRs == settings.vault.pcrs else {
      return .warning(
        "sealing",
        "The vault is sealed to the PCRs \(health.sealedPCRs), and the configuration asks for \(settings.vault.pcrs).",
        "Run thumblatch reseal.")
    }
    guard health.emptyPCRs.isEmpty else {
      return .warning(
        "sealing", "Nothing was measured into the PCRs \(health.emptyPCRs), so they bind nothing.",
        "Switch measured boot on, or choose other PCRs.")
    }
    return health.sealedPCRs.isEmpty
      ? nil : .ok("sealing", "The vault is sealed to the PCRs \(health.sealedPCRs).")
  }

  private func attestationCheck(_ health: TPMHealth) -> Check? {
    guard let certificate = settings.vault.attestationCertificates.first else { return nil }
    guard (try? certificate.publicKey()) == health.attestationKey else {
      return .failed(
        "attestation", "The attestation_certificate is for another key.",
        "Have the key of thumblatch attestation key certified.")
    }
    return .ok("attestation", "The certificate is for this TPM's attestation key.")
  }

  private var permissionCheck: Check {
    let folder: String = settings.agent.stateDirectory
    do {
      try Exposure.check(tree: folder)
      for file in try Configuration.Settings.files(from: configurationPath) { try Exposure.check(file) }
      guard try (Files.status(of: folder)?.st_mode ?? 0) & 0o077 == 0 else {
        return .warning("permissions", "Other users can look into \(folder).", "Run chmod 700 on it.")
      }
    } catch let exposure as Exposure {
      return .failed("permissions", exposure.cause, exposure.remedy)
    } catch {
      return .failed("permissions", "\(error)", "Let the agent's user read its configuration and state.")
    }
    return .ok("permissions", "Only root and the agent's user can change the configuration and the state.")
  }

  private var clockCheck: Check {
    let (now, remedy) = (
      WallClock.timestamp(WallClock.unixSeconds), "Switch a time service on: timedatectl set-ntp true."
    )
    guard WallClock.isSet else {
      return .failed("clock", "The clock says \(now), so it was never set.", remedy)
    }
    return WallClock.isSynchronized
      ? .ok("clock", "It is \(now), kept by a time service.")
      : .warning("clock", "The clock says \(now), and no time service keeps it right.", remedy)
  }

  private var diskCheck: Check {
    let folder: String = settings.agent.stateDirectory
    let remedy: String = "Free some space under \(folder), and check that its disk is sound and writable."
    do {
      let (free, isReadOnly) = try Files.space(at: folder)
      if isReadOnly {
        return .failed(
          "disk", "The disk of \(folder) is read-only.", "Check the disk, and mount it writable.")
      }
      if let failure = runner.current.storageFailure, failure.code == .storageFailed {
        return .failed("disk", failure.message, remedy)
      }
      guard free >= 1 << 20 else { return .failed("disk", "The disk is full.", remedy) }
      let detail: String = "\(free >> 20) MiB are free."
      return free < Self.enoughSpace ? .warning("disk", detail, remedy) : .ok("disk", detail)
    } catch {
      return .failed("disk", "\(error)", remedy)
    }
  }

  /// A request with no credentials. Any answer below 500 shows that the network, the certificate and the pins work.
  private func check(_ backend: BackendSettings) async -> Check {
    let name: String = "backend \(backend.name)"
    do {
      let response: HTTPResponse = try await HTTPClient().send(
        HTTPRequest(
          .get, url: backend.url, route: backend.route, timeLimit: min(backend.timeout, .seconds(5))))
      guard response.status < 500 else {
        return .failed(name, "It answers with status \(response.status).", "Tell whoever runs the server.")
      }
      guard let skew = response.date.map({ abs($0 - WallClock.unixSeconds) }), skew > 300 else {
        return .ok(name, "\(backend.url) answers.")
      }
      return .warning(name, "Its clock and this device's differ by \(skew) s.", "Set the one that is wrong.")
    } catch {
      return .failed(name, error.error.message, error.error.remedy)
    }
  }
}

extension Catalog {
  /// Set once the TPM has been written more often than its budget, or while it is written too fast.
  func wearWarning(budget: Int) -> String? {
    guard anchor == .tpm else { return nil }
    guard anchorWrites > budget else {
      return excessiveWear(budget: budget).map { rate in
        "The TPM is being written \(rate) times a day. At that rate the write_budget of \(budget) is spent in "
          + "\((Int64(budget) - anchorWrites) / rate) days."
      }
    }
    return "The TPM has been written \(anchorWrites) times, past the write_budget of \(budget)."
  }
}

extension Check {
  static func ok(_ name: String, _ detail: String) -> Check {
    Check(name: name, state: .ok, detail: detail)
  }

  static func warning(_ name: String, _ detail: String, _ remedy: String) -> Check {
    Check(name: name, state: .warning, detail: detail, remedy: remedy)
  }

  static func failed(_ name: String, _ detail: String, _ remedy: String) -> Check {
    Check(name: name, state: .failed, detail: detail, remedy: remedy)
  }
}

extension ThumblatchError {
  fileprivate var remedy: String {
    switch code {
    case .unprovisioned: "Run thumblatch setup NAME."
    case .vaultStale: "Put the current vault.db back. If it is lost, run thumblatch reset."
    case .bootChanged: "Start the earlier firmware, and run thumblatch reseal --without-pcrs before updating."
    case .storageFailed: "Check that the state folder's disk is sound, writable and not full."
    case .networkError: "Check the network, and the backend's url and proxy."
    case .untrustedServer: "Check the backend's url, ca_file and pins."
    case .clockUnset: "Set the clock."
    case .vaultUnavailable:
      "Check the tcti setting, and that the agent's user may open the TPM and the state folder. A damaged vault needs thumblatch reset."
    default: "Look at the agent's log."
    }
  }
}
