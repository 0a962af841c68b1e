extension Settings {
  /// Puts back what a running agent cannot change, and returns the keys that had other values.
  public mutating func keepStartSettings(of running: Settings) -> [String] {
    Self.sections.flatMap(\.keys).filter { $0.needsRestart && $0.copy(running, &self) }.map(\.name)
  }

  /// A configuration that only says where the vault is, how its TPM is reached, and which reader has its prints.
  public var vaultLocation: String {
    "[agent]\nstate_dir = \"\(agent.stateDirectory)\"\n[vault]\ntcti = \"\(vault.tcti)\"\n"
      + (reader.device.map { "[reader]\ndevice = \"\($0)\"\n" } ?? "")
  }
}
