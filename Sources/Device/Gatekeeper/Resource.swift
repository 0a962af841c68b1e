import ThumblatchModel

/// Something that all apps share, and of which each Unix user may therefore spend only so much.
public enum Resource: String, CaseIterable, Sendable {
  /// Entries of the audit log, each of which is also a write to the disk.
  case logEntries = "log_entries"
  case tpmWrites = "tpm_writes"
  /// PINs that were checked, here or by a backend, and led to no payment.
  case pins
  case wrongPINs = "wrong_pins"
  /// Cancelled prompts of other Unix users.
  case cancels
  /// Calls other than payments that ask a backend, which may limit the requests of the whole device.
  case backendCalls = "backend_calls"
  /// Tries at a payment since the last that was approved. Each keeps other apps from the account while it runs.
  case paymentTries = "payment_tries"

  /// A stored value counts as one more entry for each of this many bytes.
  public static let bytesPerEntry: Int = 16 << 10

  /// How much a user who has spent nothing lately can spend at once, and how much comes back in a day.
  public var usualSize: (atOnce: Double, perDay: Double) {
    switch self {
    case .logEntries: (4000, 2400)
    case .tpmWrites: (1000, 48)
    case .pins: (2000, 960)
    case .wrongPINs: (30, 24)
    case .cancels: (10, 288)
    case .backendCalls: (1000, 172_800)
    case .paymentTries: (200, 8640)
    }
  }

  /// What it counts, to follow "its budget of".
  public var counted: String {
    switch self {
    case .logEntries: "log entries"
    case .tpmWrites: "writes to the TPM"
    case .pins: "PIN checks"
    case .wrongPINs: "wrong PINs"
    case .cancels: "cancelled prompts of other apps"
    case .backendCalls: "calls to backends"
    case .paymentTries: "payments that nobody approves"
    }
  }
}

extension Deed {
  /// What the caller must have left for the deed to be begun. Nothing is asked for a payment, for a technician's work, or
  /// for giving something up that a person has a right to give up.
  public var resources: [Resource] {
    switch self {
    case .use(let key, _, _), .manage(let key, _): key.isApps ? [.logEntries] : []
    case .selfService(.consentToRoaming, _): [.logEntries]
    case .register, .supervise, .selfService(.setPIN, _), .selfService(.setFingerUnlock(_, true), _):
      [.tpmWrites]
    case .unlock, .verify, .approve, .payByServerPIN, .resolve, .answer, .speakForDevice, .obey, .administer,
      .selfService, .testReader, .pruneReader, .removeDevice, .maintain, .inspect, .authenticate:
      []
    }
  }

  /// Whether its payer must have writes to the TPM left if it revokes, which only the vault can tell.
  public var needsBudgetToRevoke: Bool { if case .manage(let key, _) = self { key.isApps } else { false } }
}

extension Terms {
  /// The Unix user whose budget pays for what the deed writes. Nobody pays for what a person has just touched the reader
  /// for, since an app cannot repeat that by itself.
  public var payer: UInt32? {
    guard caller.standing != .agent,
      !proofs.contains(where: { $0.isFresh && [.finger, .fingerAndPIN].contains($0.method) })
    else { return nil }
    switch deed {
    case .use(let key, _, _): return key.isApps ? caller.user : nil
    case .manage, .register, .supervise, .selfService: return caller.user
    case .unlock, .verify, .approve, .payByServerPIN, .resolve, .answer, .speakForDevice, .obey, .administer,
      .testReader, .pruneReader, .removeDevice, .maintain, .inspect, .authenticate:
      return nil
    }
  }

  /// Whether a person gave a proof for this very request, and so waits for it at the device.
  public var isAttended: Bool { proofs.contains(where: \.isFresh) }

  /// Whether it is work at the vault that an app can ask for without end, and that nobody waits for at the device.
  public var isRoutine: Bool {
    guard !isAttended, let key = deed.item else { return false }
    if case .use = deed, key.kind == .dpopKey { return true }
    return key.isApps
  }
}

extension ItemKey {
  /// Whether an app made it, as opposed to the agent for a backend.
  fileprivate var isApps: Bool { kind == .key || kind == .secret }
}
