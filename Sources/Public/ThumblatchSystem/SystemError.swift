import Glibc

/// A failed system call.
public struct SystemError: Error, Equatable, CustomStringConvertible {
  public let code: Int32
  /// What was being done, such as "open /etc/thumblatch".
  public let doing: String

  public init(code: Int32, doing: String) {
    self.code = code
    self.doing = doing
  }

  public var description: String { "cannot \(doing): \(String(cString: strerror(code)))" }
}

/// Makes a call that fails with -1 and `errno`, again if a signal interrupts it.
@discardableResult
public func systemCall<Value: SignedInteger>(
  _ doing: @autoclosure () -> String, _ call: () -> Value
) throws(SystemError) -> Value {
  while true {
    let result: Value = call()
    if result != -1 { return result }
    let code: Int32 = errno
    if code != EINTR { throw SystemError(code: code, doing: doing()) }
  }
}
