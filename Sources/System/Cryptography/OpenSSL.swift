import COpenSSL

/// A failure inside OpenSSL or libargon2. A signature or tag that does not match is not one.
public struct CryptographyError: Error, CustomStringConvertible {
  public let description: String

  init(_ doing: String) {
    let reason: String = ERR_reason_error_string(ERR_get_error()).map { ": " + String(cString: $0) } ?? ""
    ERR_clear_error()
    description = "cannot \(doing)\(reason)"
  }
}

/// OpenSSL reports success as a positive number.
func check(_ result: Int32, _ doing: String) throws(CryptographyError) {
  guard result > 0 else { throw CryptographyError(doing) }
}

/// OpenSSL reports failure as a null pointer.
func check<Pointer>(_ result: Pointer?, _ doing: String) throws(CryptographyError) -> Pointer {
  guard let result else { throw CryptographyError(doing) }
  return result
}
