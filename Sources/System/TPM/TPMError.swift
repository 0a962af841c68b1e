import CTSS

/// Why the TPM did not do something. The description names the cause and the way out.
public enum TPMError: Error, Equatable, CustomStringConvertible {
  case unreachable(String)
  case lockedOut
  case wrongPassword
  case pcrsChanged
  case pcrUnavailable(Int)
  /// Made by another TPM or under another root key, or damaged.
  case foreignBlob
  case newerBlob
  case outOfSpace
  case storageBusy
  case ownerPasswordSet
  case endorsementPasswordSet
  /// The root key is not the pinned one: this is another TPM, or it was cleared.
  case rootChanged
  case rootUnsuitable
  case slotMissing
  case slotTaken
  case credentialRefused
  case invalidArgument(String)
  case failed(doing: String, code: UInt32)

  public var description: String {
    switch self {
    case .unreachable(let reason):
      "the TPM cannot be reached (\(reason)); check the tcti setting and the permission to use the device"
    case .lockedOut: "the TPM is in dictionary-attack lockout; wait, or end it with tpm2_dictionarylockout"
    case .wrongPassword: "the TPM refused the password of a key or slot"
    case .pcrsChanged:
      "the TPM's PCRs are not as they were at sealing; start the firmware and boot chain of that time"
    case .pcrUnavailable(let index):
      "the TPM has no SHA-256 PCR \(index); choose from 0 to 23 and enable the SHA-256 bank in the firmware"
    case .foreignBlob: "the stored key was made by another TPM or is damaged"
    case .newerBlob: "the stored key was made by a newer version of thumblatch; install that version"
    case .outOfSpace: "the TPM's storage is full; remove NV indices or persistent keys that are not in use"
    case .storageBusy: "the TPM is sparing its storage from writes for now; try again later"
    case .ownerPasswordSet: "the TPM has an owner password; remove it for this step with tpm2_changeauth -c o"
    case .endorsementPasswordSet:
      "the TPM has an endorsement password; remove it for this step with tpm2_changeauth -c e"
    case .rootChanged: "this is not the TPM that was set up, or it has been cleared since"
    case .rootUnsuitable:
      "the TPM's key 0x81000001 is not a storage root key with noDA and no password; "
        + "if nothing else needs it, remove it with tpm2_evictcontrol"
    case .slotMissing: "the TPM's NV index does not exist"
    case .slotTaken: "the TPM's NV index is in use for something else"
    case .credentialRefused: "the credential is damaged, or was made for another TPM or attestation key"
    case .invalidArgument(let problem): problem
    case .failed(let doing, let code): "the TPM cannot \(doing): \(ResponseCode(code).text)"
    }
  }

  /// Whether a lost session or handle, or a full object table, could be the real cause. A stale session
  /// looks like a wrong password. Linux's resource manager answers with an I/O error once it cannot load a
  /// session or key again, as after hibernation.
  func mayPassOnNewConnection(to tcti: TCTI) -> Bool {
    switch self {
    case .failed, .wrongPassword, .ownerPasswordSet, .endorsementPasswordSet, .rootUnsuitable: true
    case .unreachable: tcti.hasResourceManager
    default: false
    }
  }
}

/// What a tpm2-tss function returned (TPM 2.0 Library, part 2, "TPM_RC").
struct ResponseCode {
  private let value: UInt32

  init(_ value: UInt32) { self.value = value }

  private static let transportLayer: UInt32 = 10
  private static let lastLayer: UInt32 = 12

  private var layer: UInt32 { value >> 16 }
  private var isFormatOne: Bool { layer == 0 && value & TPM2_RC_FMT1 != 0 }

  /// The code without the number of the handle, session or parameter that it blames.
  var cause: UInt32 { isFormatOne ? value & 0xbf : value }
  var blamesParameter: Bool { isFormatOne && value & 0x40 != 0 }
  var refusesPassword: Bool { cause == TSS_RC_BAD_AUTH || cause == TSS_RC_AUTH_FAIL }

  var text: String {
    let number: String = "0x" + String(value, radix: 16)
    // The value can come from the wire, and old decoders overrun their table on an unknown layer.
    guard layer <= Self.lastLayer, let decoded = Tss2_RC_Decode(value) else { return number }
    return "\(String(cString: decoded)) [\(number)]"
  }

  /// Throws unless this is success. `refusal` says whose password the command needed.
  func check(_ doing: String, refusal: TPMError = .wrongPassword) throws(TPMError) {
    if layer == Self.transportLayer || value == TSS_RC_INITIALIZE { throw .unreachable(text) }
    if refusesPassword { throw refusal }
    switch cause {
    case 0: return
    case TSS_RC_LOCKOUT: throw .lockedOut
    case TSS_RC_NV_SPACE: throw .outOfSpace
    case TSS_RC_NV_RATE, TSS_RC_NV_UNAVAILABLE: throw .storageBusy
    default: throw .failed(doing: doing, code: value)
    }
  }
}
