import Glibc
import Posix
import SQLite
import TPM
import ThumblatchModel

/// Nil if what `read` found is damaged. A failure of the disk is thrown, because it may pass and says nothing about
/// what is stored.
func unlessDamaged<Value>(_ read: () throws -> Value) throws -> Value? {
  do {
    return try read()
  } catch let error where error.isDamage {
    return nil
  }
}

extension Error {
  var isDamage: Bool { (self as? SQLiteError)?.isDamage ?? !(self is SystemError) }
  var lacksRoom: Bool {
    (self as? SQLiteError)?.isDiskFull ?? [ENOSPC, EDQUOT].contains((self as? SystemError)?.code)
  }
}

extension ThumblatchError {
  static let unprovisioned: ThumblatchError = ThumblatchError(
    .unprovisioned, "This device has no vault yet. Create it with thumblatch setup.")

  static let changedUnderneath: ThumblatchError = ThumblatchError(
    .storageFailed, "vault.db changed while it was in use. Try again.", action: .retry)

  static func damage(_ cause: String) -> ThumblatchError {
    ThumblatchError(
      .vaultUnavailable,
      "The vault is damaged. \(cause). If no intact copy exists, only thumblatch reset helps.")
  }

  static func stale(_ cause: String) -> ThumblatchError {
    ThumblatchError(
      .vaultStale, "\(cause). Put the current vault.db back; if it is lost, only thumblatch reset helps.")
  }

  /// What a caller is told of a failure below the vault.
  init(fromStorage error: any Error) {
    switch error {
    case let error as ThumblatchError: self = error
    case let error as SQLiteError where error.isDamage: self = .damage("SQLite reports: \(error)")
    case let error as JSONError: self = .damage("A record \(error)")
    case TPMError.pcrsChanged:
      self.init(
        .bootChanged,
        "The vault is sealed to a firmware and boot chain that have changed. Start the earlier ones, run "
          + "thumblatch reseal --without-pcrs, and update again. Nothing has been erased.")
    case let error as TPMError: self.init(.vaultUnavailable, "The vault needs its TPM, but \(error).")
    case is SQLiteError, is SystemError:
      self.init(
        .storageFailed, "The vault's storage failed: \(error). Check that the disk is writable and not full.")
    default:
      Log.error("vault: \(error)")
      self.init(.internal, "The vault failed. The agent's log has the cause.")
    }
  }
}
