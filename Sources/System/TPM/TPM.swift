import CTSS
import Glibc
import ThumblatchModel

/// A TPM 2.0, used from one thread. Every call blocks until the TPM has answered.
///
/// Secrets and passwords travel only inside sessions that are salted to the pinned root key. When the TPM has
/// restarted or was out of reach, the next call connects again and checks the root key again.
///
/// Without a resource manager, connecting flushes every loaded object and session, whoever made it.
public final class TPM {
  /// The Name of the storage root key. Store it at setup and give it to `init` from then on.
  public let rootName: Bytes

  private let tcti: TCTI
  private var connection: Connection?

  /// Makes the storage root key at 0x81000001, or adopts the one that is there.
  public static func setUp(tcti: String) throws(TPMError) -> TPM {
    try TPM(TCTI(tcti), pinned: nil)
  }

  /// Throws `rootChanged`, and changes nothing, if this is not the TPM that gave `rootName`.
  public convenience init(tcti: String, rootName: Bytes) throws(TPMError) {
    try self.init(TCTI(tcti), pinned: rootName)
  }

  private init(_ tcti: TCTI, pinned: Bytes?) throws(TPMError) {
    let first = try Connection(tcti, pinned: pinned)
    self.tcti = tcti
    rootName = first.rootName
    connection = first
  }

  /// tpm2-tss logs to standard error, with secrets at its higher levels, and only the environment stops it.
  ///
  /// This happens at first use. A program with threads calls it before it starts them, as `setenv` requires.
  public static func silenceLibraryLog() { _ = logSilenced }

  private static let logSilenced: Bool = setenv("TSS2_LOG", "all+none", 1) == 0

  /// Runs `body`, and once more on a new connection if the old one may be why it failed.
  func run<Value>(_ body: (Connection) throws(TPMError) -> Value) throws(TPMError) -> Value {
    if let connection {
      do {
        return try attempt(body, on: connection)
      } catch {
        guard error.mayPassOnNewConnection(to: tcti) else { throw error }
        disconnect()
      }
    }
    let fresh = try Connection(tcti, pinned: rootName)
    connection = fresh
    return try attempt(body, on: fresh)
  }

  private func attempt<Value>(_ body: (Connection) throws(TPMError) -> Value, on connection: Connection)
    throws(TPMError) -> Value
  {
    var pauses: [UInt32] = [100_000, 400_000, 1_500_000]
    while true {
      do {
        return try body(connection)
      } catch {
        if case .unreachable = error { disconnect() }
        // tpm2-tss repeats a command for some passing states, but not for this one.
        guard error == .storageBusy, !pauses.isEmpty else { throw error }
        usleep(pauses.removeFirst())
      }
    }
  }

  private func disconnect() {
    connection?.context.close()
    connection = nil
  }
}
