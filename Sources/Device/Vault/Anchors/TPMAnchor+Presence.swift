import Glibc
import Posix

extension TPMAnchor {
  /// How the `compatible` names of a TPM 2.0 begin in a device tree.
  private static let compatibles: [String] = [
    "tcg,tpm", "infineon,slb967", "google,cr50", "microsoft,ftpm", "st,st33htpm", "nuvoton,npct7",
  ]

  /// True only where `tcti` names a device file that does not exist, and neither the kernel nor the firmware knows of
  /// a TPM that may still get one. Whoever names a simulator or a broker has a TPM, even while it does not answer.
  static func isAbsent(tcti: String) throws(SystemError) -> Bool {
    guard tcti.hasPrefix("device:") else { return false }
    let signs: [String] = [
      String(tcti.trimmingPrefix("device:")), "/sys/class/tpmrm/tpmrm0", "/sys/firmware/acpi/tables/TPM2",
    ]
    for path in signs where try Files.status(of: path) != nil { return false }
    return try !holdsTPM("/sys/firmware/devicetree/base")
  }

  /// Whether this node of the device tree, or one below it, is a TPM that is switched on.
  private static func holdsTPM(_ node: String) throws(SystemError) -> Bool {
    func values(of property: String) throws(SystemError) -> [String] {
      (try Files.read("\(node)/\(property)", limit: 4096) ?? []).split(separator: 0).map {
        String(decoding: $0, as: UTF8.self)
      }
    }
    guard let status = try Files.status(of: node), status.st_mode & S_IFMT == S_IFDIR,
      try values(of: "status").allSatisfy({ $0.hasPrefix("ok") })
    else { return false }
    if try values(of: "compatible").contains(where: { compatibles.contains(where: $0.hasPrefix) }) {
      return true
    }
    for child in try Files.names(in: node) where try holdsTPM("\(node)/\(child)") { return true }
    return false
  }
}
