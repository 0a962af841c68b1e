import CTSS
import ThumblatchModel

extension TPM {
  /// What the TPM says about itself. Nothing authenticates it.
  public struct Information: Sendable, Equatable {
    /// The TCG vendor id, which certificates write as `id:` and eight capital hexadecimal digits.
    public let manufacturerID: UInt32
    /// The same id as text, such as `IFX`.
    public let manufacturer: String
    public let model: String
    /// Four 16-bit numbers joined by dots. Their meaning is the vendor's.
    public let firmwareVersion: String
    /// The failures that count towards the dictionary-attack lockout, which begins at `lockoutLimit`.
    public let lockoutCounter: UInt32
    public let lockoutLimit: UInt32
  }

  public func information() throws(TPMError) -> Information {
    try run { connection throws(TPMError) in
      func property(_ number: UInt32) throws(TPMError) -> UInt32 { try connection.context.property(number) }
      let manufacturer: UInt32 = try property(TSS_PT_MANUFACTURER)
      let model: [UInt32] = try (TSS_PT_VENDOR_STRING_1...TSS_PT_VENDOR_STRING_4).map(property)
      let firmware: [UInt32] = try [TSS_PT_FIRMWARE_VERSION_1, TSS_PT_FIRMWARE_VERSION_2].map(property)
      return try Information(
        manufacturerID: manufacturer, manufacturer: text([manufacturer]), model: text(model),
        firmwareVersion: firmware.map { "\($0 >> 16).\($0 & 0xffff)" }.joined(separator: "."),
        lockoutCounter: property(TSS_PT_LOCKOUT_COUNTER), lockoutLimit: property(TSS_PT_MAX_AUTH_FAIL))
    }
  }
}

/// The printable ASCII of properties that hold four characters each.
private func text(_ words: [UInt32]) -> String {
  let characters: Bytes = words.flatMap { Bytes(bigEndian: $0) }.filter { (0x20..<0x7f).contains($0) }
  return String(decoding: characters, as: UTF8.self).trimmed
}
