extension Settings {
  /// Puts back what a running agent cannot change, and returns the keys that had other values.
  public mutating func keepStartSettings(of running: Settings) -> [String] {
    var keys: [String] = []
    func keep(_ key: String, _ path: WritableKeyPath<Settings, some Equatable>) {
      if self[keyPath: path] != running[keyPath: path] { keys.append(key) }
      self[keyPath: path] = running[keyPath: path]
    }
    keep("socket", \.agent.socket)
    keep("state_dir", \.agent.stateDirectory)
    keep("anchor", \.vault.anchor)
    keep("tcti", \.vault.tcti)
    keep("pcrs", \.vault.pcrs)
    keep("rekey_on_pin", \.vault.rekeyOnPIN)
    keep("max_payments", \.vault.maxPayments)
    keep("notice", \.vault.notice)
    keep("max_entries", \.auditEntries)
    keep("search_limit", \.reader.searchLimit)
    keep("device", \.reader.device)
    keep("allow_virtual", \.reader.allowVirtual)
    return keys
  }

  /// A configuration that only says where the vault is, how its TPM is reached, and which reader has its prints.
  public var vaultLocation: String {
    "[agent]\nstate_dir = \"\(agent.stateDirectory)\"\n[vault]\ntcti = \"\(vault.tcti)\"\n"
      + (reader.device.map { "[reader]\ndevice = \"\($0)\"\n" } ?? "")
  }
}
