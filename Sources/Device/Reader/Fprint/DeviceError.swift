import CFprint
import ThumblatchModel

/// Why one of libfprint's operations did not succeed.
enum DeviceError: Error, Equatable {
  case cancelled
  case retry(RetryReason)
  case removed
  case tooHot
  case full
  case duplicate
  /// The chip does not hold the print.
  case notFound
  /// Anything else, in libfprint's words.
  case fault(String)

  init(_ error: GError) {
    let code = UInt32(truncatingIfNeeded: error.code)
    let device: GQuark = fp_device_error_quark()
    let retry: GQuark = fp_device_retry_quark()
    self =
      switch (error.domain, code) {
      case (g_io_error_quark(), G_IO_ERROR_CANCELLED.rawValue): .cancelled
      case (retry, FP_DEVICE_RETRY_TOO_SHORT.rawValue): .retry(.tooShort)
      case (retry, FP_DEVICE_RETRY_CENTER_FINGER.rawValue): .retry(.centerFinger)
      case (retry, FP_DEVICE_RETRY_REMOVE_FINGER.rawValue): .retry(.removeFinger)
      case (retry, _): .retry(.general)
      case (device, FP_DEVICE_ERROR_REMOVED.rawValue): .removed
      case (device, FP_DEVICE_ERROR_TOO_HOT.rawValue): .tooHot
      case (device, FP_DEVICE_ERROR_DATA_FULL.rawValue): .full
      case (device, FP_DEVICE_ERROR_DATA_DUPLICATE.rawValue): .duplicate
      case (device, FP_DEVICE_ERROR_DATA_NOT_FOUND.rawValue): .notFound
      default: .fault(text(error.message))
      }
  }

  /// Makes a call that reports failure through a `GError`.
  static func catching<Value>(
    _ call: (UnsafeMutablePointer<UnsafeMutablePointer<GError>?>) -> Value
  ) -> Result<Value, DeviceError> {
    var error: UnsafeMutablePointer<GError>?
    let value: Value = call(&error)
    guard let error else { return .success(value) }
    defer { g_error_free(error) }
    return .failure(DeviceError(error.pointee))
  }
}

extension RetryReason {
  /// For libfprint's callbacks, which are given no other errors than retries.
  init(_ error: GError) {
    if case .retry(let reason) = DeviceError(error) { self = reason } else { self = .general }
  }
}
