import Posix

extension TPMAnchor {
  /// What the firmware's tables and the device tree call a TPM 2.0, in a device's `modalias`.
  private static let aliases: [String] = ["msft0101", "tpm", "slb96"]

  /// True only where `tcti` names a device file that does not exist, and the kernel knows of no TPM that may still get
  /// one. Whoever names a simulator or a broker has a TPM, even while it does not answer.
  static func isAbsent(tcti: String) throws(SystemError) -> Bool {
    guard tcti.hasPrefix("device:"), try Files.status(of: String(tcti.trimmingPrefix("device:"))) == nil
    else {
      return false
    }
    for bus in ["acpi", "platform", "spi", "i2c"] {
      let folder: String = "/sys/bus/\(bus)/devices"
      for device in try names(in: folder) {
        let alias: [UInt8] = try Files.read("\(folder)/\(device)/modalias", limit: 4096) ?? []
        if aliases.contains(where: String(decoding: alias, as: UTF8.self).lowercased().contains) {
          return false
        }
      }
    }
    return try names(in: "/sys/class/tpmrm").isEmpty
  }

  private static func names(in folder: String) throws(SystemError) -> [String] {
    try Files.status(of: folder) == nil ? [] : Files.names(in: folder)
  }
}
