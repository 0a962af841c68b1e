import CLinux
import Glibc
import ThumblatchModel

/// Whole-file operations. Those that change something are on disk when they return.
public enum Files {
  /// Nil if there is no such file. A file longer than `limit` is an error.
  public static func read(_ path: String, limit: Int) throws(SystemError) -> Bytes? {
    let bytes: Bytes?
    do {
      bytes = try Descriptor(opening: path, flags: O_RDONLY).readAll(limit: limit)
    } catch {
      if error.code == ENOENT { return nil }
      throw error
    }
    guard let bytes else { throw SystemError(code: EFBIG, doing: "read \(path)") }
    return bytes
  }

  /// Writes over the file's own blocks, so that no older copy is left beside it. Creates it with mode 0600.
  public static func overwrite(_ path: String, with bytes: Bytes) throws(SystemError) {
    let isNew: Bool = try status(of: path) == nil
    let file = try Descriptor(opening: path, flags: O_WRONLY | O_CREAT | O_NOFOLLOW)
    try file.write(bytes)
    try systemCall("truncate \(path)") { ftruncate(file.number, off_t(bytes.count)) }
    try file.sync()
    if isNew { try syncParent(of: path) }
  }

  /// Writes a file with mode 0600 that is always wholly old or wholly new.
  public static func replace(_ path: String, with bytes: Bytes) throws(SystemError) {
    try overwrite(path + ".new", with: bytes)
    try rename(path + ".new", to: path)
  }

  /// The same, and then zeroes the old file's blocks, which helps on file systems that write in place.
  public static func replaceWiping(_ path: String, with bytes: Bytes) throws(SystemError) {
    let size = Int(try status(of: path)?.st_size ?? 0)
    let old = try Descriptor(opening: path, flags: O_WRONLY | O_NOFOLLOW)
    try replace(path, with: bytes)
    try old.write(Bytes(repeating: 0, count: size))
    try old.sync()
  }

  public static func rename(_ path: String, to newPath: String) throws(SystemError) {
    try systemCall("rename \(path)") { Glibc.rename(path, newPath) }
    try syncParent(of: newPath)
  }

  /// Removes a file if it is there.
  public static func remove(_ path: String) throws(SystemError) {
    guard try status(of: path) != nil else { return }
    try systemCall("remove \(path)") { unlink(path) }
    try syncParent(of: path)
  }

  /// Creates a folder with `mode`, and any missing parents with 0755, whatever the umask.
  public static func makeDirectory(_ path: String, mode: mode_t) throws(SystemError) {
    guard try status(of: path) == nil else { return }
    try makeDirectory(parent(of: path), mode: 0o755)
    try systemCall("create \(path)") { mkdir(path, mode) }
    try systemCall("set the mode of \(path)") { chmod(path, mode) }
    try syncParent(of: path)
  }

  /// Nil if there is no such file.
  public static func status(of path: String) throws(SystemError) -> stat? {
    var status = stat()
    do {
      try systemCall("look at \(path)") { stat(path, &status) }
      return status
    } catch {
      if error.code == ENOENT { return nil }
      throw error
    }
  }

  /// The names in a folder, in the order of their bytes.
  public static func names(in folder: String) throws(SystemError) -> [String] {
    guard let stream = opendir(folder) else { throw SystemError(code: errno, doing: "list \(folder)") }
    defer { closedir(stream) }
    var names: [String] = []
    while let entry = readdir(stream), let name = entry.pointer(to: \.d_name) {
      names.append(String(cString: UnsafeRawPointer(name).assumingMemoryBound(to: CChar.self)))
    }
    return names.filter { $0 != "." && $0 != ".." }.sorted { $0.utf8.lexicographicallyPrecedes($1.utf8) }
  }

  /// The bytes that an ordinary user can still write where `path` is, and whether anyone can write there.
  public static func space(at path: String) throws(SystemError) -> (free: UInt64, isReadOnly: Bool) {
    var status = statvfs()
    try systemCall("look at the disk of \(path)") { statvfs(path, &status) }
    return (UInt64(status.f_bavail) &* UInt64(status.f_frsize), status.f_flag & UInt(ST_RDONLY) != 0)
  }

  public static func parent(of path: String) -> String {
    let parts: ArraySlice<Substring> = path.split(separator: "/").dropLast()
    let joined: String = parts.joined(separator: "/")
    return path.hasPrefix("/") ? "/" + joined : parts.isEmpty ? "." : joined
  }

  private static func syncParent(of path: String) throws(SystemError) {
    try Descriptor(opening: parent(of: path), flags: O_RDONLY | O_DIRECTORY).sync()
  }
}
