import Cryptography
import ThumblatchModel

/// The agent's configuration, with its defaults.
public struct Settings: Sendable, Equatable {
  public var agent: AgentSettings = AgentSettings()
  public var vault: VaultSettings = VaultSettings()
  public var reader: ReaderSettings = ReaderSettings()
  public var lock: LockTimes = LockTimes()
  /// The weaknesses that make guarded calls fail.
  public var refusedWeaknesses: Set<Weakness> = []
  /// How many entries the audit log keeps.
  public var auditEntries: Int = 50_000
  /// How long a template may go unused. Nil keeps it for ever.
  public var retention: Duration? = .seconds(1095 * 86_400)
  /// In the order of their sections.
  public var backends: [BackendSettings] = []

  public init() {}
}

public struct AgentSettings: Sendable, Equatable {
  public var socket: String = "/run/thumblatch/agent.sock"
  public var stateDirectory: String = "/var/lib/thumblatch"
  /// By name or number. A name is looked up at each connection, so the group may be made later.
  public var group: String = "thumblatch"
  public var adminGroup: String = "thumblatch-admin"
}

public struct VaultSettings: Sendable, Equatable {
  public enum AnchorChoice: String, Keyword {
    case auto, tpm, file
  }

  public var anchor: AnchorChoice = .auto
  public var tcti: String = "device:/dev/tpmrm0"
  /// The boot measurements that the TPM anchor is sealed to.
  public var pcrs: [Int] = []
  public var rekeyOnPIN: Bool = true
  /// The writes to the TPM past which `status` warns.
  public var writeBudget: Int = 100_000
  /// After how many newer payments one that has its outcome is forgotten. Nil keeps all.
  public var maxPayments: Int?
  /// How long before an expiry or a rotation watchers are told.
  public var notice: Duration = .seconds(7 * 86_400)
  /// The only key that backups may be encrypted to.
  public var recoveryKey: PublicKey?
  /// The chain that vouches for the TPM's attestation key, its own certificate first.
  public var attestationCertificates: [Certificate] = []
}

public struct ReaderSettings: Sendable, Equatable {
  /// Nil leaves it to the driver: 50, or 10 where the match threshold is loose.
  public var searchLimit: Int?
  /// A driver, or `DRIVER/ID`. Nil takes any reader.
  public var device: String?
  public var allowVirtual: Bool = false
  /// Whether operators may add their own fingers without a technician.
  public var selfEnroll: Bool = false
}
