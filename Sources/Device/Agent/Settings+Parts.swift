import Configuration
import Gatekeeper
import Vault

// What the vault and the gate take from the configuration.

extension Vault.Settings {
  init(_ settings: Configuration.Settings) {
    self.init(
      folder: settings.agent.stateDirectory, anchor: AnchorKind(rawValue: settings.vault.anchor.rawValue),
      tcti: settings.vault.tcti)
    (rekeysOnPIN, auditLimit, pcrs) = (settings.vault.rekeyOnPIN, settings.auditEntries, settings.vault.pcrs)
    paymentLimit = settings.vault.maxPayments ?? .max
  }
}

extension Gate.Settings {
  init(_ settings: Configuration.Settings) {
    self.init()
    times = settings.lock
    selfEnroll = settings.reader.selfEnroll
    refused = settings.refusedWeaknesses
    recoveryKey = settings.vault.recoveryKey?.x963
    (approvalRules, approvalLifetime) = (settings.approvals.managerRules, settings.approvals.lifetime)
    for backend in settings.backends {
      backendUsers[backend.name] = backend.users
      refreshProofs[backend.name] = backend.refreshProof
      managerRules[backend.name] = backend.managerRules
      approvalProofs[backend.name] = backend.approvalProof
    }
  }
}
