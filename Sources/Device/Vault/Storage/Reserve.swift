import Glibc
import Posix

/// Disk space set aside so that misses can still be counted, and people can still get in, on a full disk.
struct Reserve {
  static let size: Int = 1 << 20
  private static let portion: Int = 128 << 10

  let path: String

  /// Takes back whatever was given up. It throws while the disk has no room for that.
  func refill(to size: Int = Self.size) throws(SystemError) {
    guard try held < size else { return }
    try Descriptor(opening: path, flags: O_WRONLY | O_CREAT | O_NOFOLLOW).grow(to: size)
  }

  /// Runs `body` again, with a portion given up, for as long as it lacks room and more than `kept` is left.
  func drawn(keeping kept: Int = 0, for body: () throws -> Void) throws {
    while true {
      do {
        return try body()
      } catch {
        guard error.lacksRoom, try held > kept, try release() else { throw error }
      }
    }
  }

  /// Gives up a portion. False when nothing is left.
  func release() throws(SystemError) -> Bool {
    let held: Int = try held
    guard held > 0 else { return false }
    try systemCall("truncate \(path)") { truncate(path, off_t(max(0, held - Self.portion))) }
    return true
  }

  var held: Int {
    get throws(SystemError) { Int(try Files.status(of: path)?.st_size ?? 0) }
  }
}
