import Glibc

/// A file or folder that someone other than root and this process's user can change.
public struct Exposure: Error, Sendable, CustomStringConvertible {
  public let cause: String
  public let remedy: String

  public var description: String { "\(cause) \(remedy)" }

  /// Looks at `path` and every folder that leads to it, since whoever can write there can replace it.
  public static func check(_ path: String) throws {
    guard let resolved = realpath(path, nil) else {
      guard errno == ENOENT else { throw SystemError(code: errno, doing: "look at \(path)") }
      return try checkFolders(above: path)
    }
    defer { free(resolved) }
    try check(path, allowingSticky: false)
    for spelling in Set([path, String(cString: resolved)]) { try checkFolders(above: spelling) }
  }

  /// Also looks at everything below a folder, through links too. The depth is bounded against a loop of them.
  public static func check(tree path: String, depth: Int = 3) throws {
    try check(path)
    guard depth > 0, let status = try Files.status(of: path), status.st_mode & S_IFMT == S_IFDIR else {
      return
    }
    // A file system's own folder, which only root may list.
    for name in try Files.names(in: path) where name != "lost+found" {
      try check(tree: "\(path)/\(name)", depth: depth - 1)
    }
  }

  private static func checkFolders(above path: String) throws {
    let parent: String = Files.parent(of: path)
    guard parent != path else { return }
    try check(parent, allowingSticky: true)
    try checkFolders(above: parent)
  }

  /// In a sticky folder such as /tmp, nobody can replace another's entry.
  private static func check(_ path: String, allowingSticky: Bool) throws {
    guard let status = try Files.status(of: path) else { return }
    guard status.st_uid == 0 || status.st_uid == Users.current else {
      throw Exposure(
        cause: "\(path) belongs to Unix user \(status.st_uid), who could change it.",
        remedy: "Give it to root or the agent's own user with chown.")
    }
    let isSticky: Bool = allowingSticky && status.st_mode & S_ISVTX != 0
    guard status.st_mode & (S_IWGRP | S_IWOTH) == 0 || isSticky else {
      throw Exposure(cause: "\(path) can be written by other users.", remedy: "Run chmod go-w on it.")
    }
  }
}
