import Glibc
import Posix
import SQLite

/// Disk space set aside so that misses can still be counted, and people can still get in, on a full disk.
struct Reserve {
  private static let size: off_t = 1 << 20
  private static let portion: off_t = 128 << 10

  let path: String

  /// Takes back whatever was given up. It throws while the disk has no room for that.
  func refill() throws(SystemError) {
    guard try held < Self.size else { return }
    let file = try Descriptor(opening: path, flags: O_WRONLY | O_CREAT | O_NOFOLLOW)
    let code: Int32 = posix_fallocate(file.number, 0, Self.size)
    guard code == 0 else { throw SystemError(code: code, doing: "set space aside in \(path)") }
  }

  /// Runs `body` again, with a portion given up, for as long as it lacks room and there is one.
  func drawn(for body: () throws -> Void) throws {
    while true {
      do {
        return try body()
      } catch {
        let lacksRoom: Bool =
          (error as? SQLiteError)?.isDiskFull ?? [ENOSPC, EDQUOT].contains((error as? SystemError)?.code)
        guard lacksRoom, try release() else { throw error }
      }
    }
  }

  /// Gives up a portion. False when nothing is left.
  func release() throws(SystemError) -> Bool {
    let held: off_t = try held
    guard held > 0 else { return false }
    try systemCall("truncate \(path)") { truncate(path, max(0, held - Self.portion)) }
    return true
  }

  private var held: off_t {
    get throws(SystemError) { try Files.status(of: path)?.st_size ?? 0 }
  }
}
