import EventLoop
import Posix
import ThumblatchModel
import Vault

/// Finds out what weakens the device. The gate decides what follows from it.
@ServiceActor
package struct Integrity {
  private static let secureBootVariable: String =
    "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

  private let vault: VaultArea
  private let scanner: Scanner
  private let isMemoryLocked: Bool
  private let hasSecureBoot: Bool

  package init(vault: VaultArea, scanner: Scanner, isMemoryLocked: Bool) {
    (self.vault, self.scanner, self.isMemoryLocked) = (vault, scanner, isMemoryLocked)
    // Four bytes of attributes, then the value.
    hasSecureBoot = (try? Files.read(Self.secureBootVariable, limit: 5))?.dropFirst(4) == [1]
  }

  package var weaknesses: [Weakness] { Weakness.allCases.filter(has) }

  func has(_ weakness: Weakness) -> Bool {
    switch weakness {
    case .debugger: OwnProcess.isTraced
    case .simulatedReader: scanner.identity?.isVirtual == true
    case .fileAnchor: (try? vault.catalog().anchor) == .file
    case .secureBootOff: !hasSecureBoot
    case .swappable: !isMemoryLocked && OwnProcess.canBeSwapped
    }
  }
}
