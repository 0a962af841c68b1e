import Glibc

/// Who is at the other end of a Unix socket, as the kernel recorded it at `connect`.
public struct PeerCredentials: Sendable {
  public let user: UInt32
  public let groups: Set<UInt32>

  public init(of socket: Descriptor) throws(SystemError) {
    // struct ucred is three 32-bit numbers: process, user and group.
    let identity: [UInt32] = try Self.option(SO_PEERCRED, of: socket, capacity: 3)
    guard identity.count == 3 else { throw SystemError(code: EPROTO, doing: "identify a caller") }
    user = identity[1]
    groups = Set(try Self.option(SO_PEERGROUPS, of: socket, capacity: 64) + [identity[2]])
  }

  private static func option(_ name: Int32, of socket: Descriptor, capacity: Int) throws(SystemError)
    -> [UInt32]
  {
    var values = [UInt32](repeating: 0, count: capacity)
    var size = socklen_t(capacity * 4)
    do {
      try systemCall("identify a caller") { getsockopt(socket.number, SOL_SOCKET, name, &values, &size) }
    } catch {
      guard error.code == ERANGE, Int(size) / 4 > capacity else { throw error }
      return try option(name, of: socket, capacity: Int(size) / 4)
    }
    return Array(values.prefix(Int(size) / 4))
  }
}

/// The system's user and group names.
public enum Users {
  public static var current: UInt32 { geteuid() }

  /// The id of a user given by name or by number.
  public static func id(ofUser name: String) -> UInt32? {
    if let number = UInt32(name) { return number }
    var entry = passwd()
    return lookUp(&entry) { getpwnam_r(name, $0, $1, $2, $3) } ? entry.pw_uid : nil
  }

  /// Nil for a user without an account.
  public static func name(ofUser id: UInt32) -> String? {
    var (entry, name): (passwd, String?) = (passwd(), nil)
    _ = lookUp(&entry) { entry, buffer, size, found in
      let code: Int32 = getpwuid_r(id, entry, buffer, size, found)
      if let text = found.pointee?.pointee.pw_name { name = String(cString: text) }
      return code
    }
    return name
  }

  /// The id of a group given by name or by number.
  public static func id(ofGroup name: String) -> UInt32? {
    if let number = UInt32(name) { return number }
    var entry = group()
    return lookUp(&entry) { getgrnam_r(name, $0, $1, $2, $3) } ? entry.gr_gid : nil
  }

  /// Only the entry's numbers may be used afterwards: its strings lie in a buffer that is gone.
  private static func lookUp<Entry>(
    _ entry: inout Entry,
    _ call: (
      UnsafeMutablePointer<Entry>, UnsafeMutablePointer<CChar>, Int,
      UnsafeMutablePointer<UnsafeMutablePointer<Entry>?>
    ) -> Int32
  ) -> Bool {
    for size in [4096, 1 << 20] {
      var buffer = [CChar](repeating: 0, count: size)
      var found: UnsafeMutablePointer<Entry>?
      if call(&entry, &buffer, size, &found) != ERANGE { return found != nil }
    }
    return false
  }
}
