/// Something that lowers a device's protection. The configuration says which of them stop guarded calls.
public enum Weakness: String, Keyword {
  case debugger
  case simulatedReader = "simulated_reader"
  case fileAnchor = "file_anchor"
  case secureBootOff = "secure_boot_off"
  case swappable

  public var cause: String {
    switch self {
    case .debugger: "A debugger is attached to the agent."
    case .simulatedReader: "The reader is simulated, so whoever can write to it can play any finger."
    case .fileAnchor: "The vault is anchored in files, not in a TPM."
    case .secureBootOff: "Secure Boot is off, or the firmware does not report it."
    case .swappable: "The agent could not lock its memory, so secrets can reach the swap space."
    }
  }

  public var remedy: String {
    switch self {
    case .debugger: "Detach it, find out who attached it, and restart the agent."
    case .simulatedReader: "Set allow_virtual = no and connect a real reader."
    case .fileAnchor:
      "On a device with a TPM 2.0, run thumblatch reset and set it up again with anchor = tpm."
    case .secureBootOff: "Switch Secure Boot on in the firmware."
    case .swappable: "Give the agent an unlimited RLIMIT_MEMLOCK (LimitMEMLOCK=infinity), or switch swap off."
    }
  }
}
