import ThumblatchModel

/// The agent's configuration, with its defaults.
public struct Settings: Sendable, Equatable {
  public var agent: AgentSettings = AgentSettings()
  public var vault: VaultSettings = VaultSettings()
  public var reader: ReaderSettings = ReaderSettings()
  public var lock: LockTimes = LockTimes()
  /// In the order of their sections.
  public var backends: [BackendSettings] = []

  public init() {}
}

public struct AgentSettings: Sendable, Equatable {
  public var socket: String = "/run/thumblatch/agent.sock"
  public var stateDirectory: String = "/var/lib/thumblatch"
}

public struct VaultSettings: Sendable, Equatable {
  public enum AnchorChoice: String, Keyword {
    case auto, tpm, file
  }

  public var anchor: AnchorChoice = .auto
  public var tcti: String = "device:/dev/tpmrm0"
}

public struct ReaderSettings: Sendable, Equatable {
  /// Nil leaves it to the driver: 50, or 10 where the match threshold is loose.
  public var searchLimit: Int?
  public var allowVirtual: Bool = false
  /// Whether operators may add their own fingers without a technician.
  public var selfEnroll: Bool = false
}
