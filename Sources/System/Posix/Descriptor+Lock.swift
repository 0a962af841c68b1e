import CLinux
import Glibc
// The part of this module that apps link too.
@_exported import ThumblatchSystem

extension Descriptor {
  /// Takes an exclusive lock that lasts while the descriptor is open. False if another process holds it.
  public func tryLock() throws(SystemError) -> Bool {
    do {
      try systemCall("lock \(name)") { flock(number, LOCK_EX | LOCK_NB) }
      return true
    } catch {
      if error.code == EWOULDBLOCK { return false }
      throw error
    }
  }
}
