import Glibc
import Posix
import ThumblatchModel

/// A join code that was put beside the configuration, as `BACKEND.join`.
struct JoinFile {
  private static let suffix: String = ".join"
  private static let mostBytes: Int = 4096

  let path: String
  /// The backend that the code is for. The name says it, so that no other backend is ever sent the code.
  let backend: String

  /// Those beside the configuration file, in the order of their names. None if the folder cannot be listed.
  static func all(beside configuration: String) -> [JoinFile] {
    let folder: String = Files.parent(of: configuration)
    return ((try? Files.names(in: folder)) ?? []).filter { $0.hasSuffix(suffix) && !$0.hasPrefix(".") }.map {
      JoinFile(path: "\(folder)/\($0)", backend: String($0.dropLast(suffix.count)).lowercased())
    }
  }

  func code() throws(ThumblatchError) -> String { try Self.secretText(at: path) }

  /// The text of a file that only root and the agent's user can read or change.
  static func secretText(at path: String) throws(ThumblatchError) -> String {
    let remedy: String = "Give it the owner root:thumblatchd and the mode 640."
    do {
      try Exposure.check(path)
      guard let status = try Files.status(of: path), status.st_mode & S_IFMT == S_IFREG else {
        throw ThumblatchError(.invalidRequest, "\(path) is not a file.")
      }
      let isGroupPrivate: Bool = status.st_mode & S_IRGRP == 0 || [0, getegid()].contains(status.st_gid)
      guard status.st_mode & S_IROTH == 0, isGroupPrivate else {
        throw ThumblatchError(
          .invalidRequest, "\(path) holds a secret, and other users can read it. \(remedy)")
      }
      return try TextDecoder.text(of: Files.read(path, limit: mostBytes) ?? [])
    } catch let error as ThumblatchError {
      throw error
    } catch let error as TextError {
      throw ThumblatchError(.invalidRequest, "\(path) \(error). Save it as UTF-8.")
    } catch let error as SystemError where error.code == EACCES {
      throw ThumblatchError(.invalidRequest, "The agent's user may not read \(path). \(remedy)")
    } catch {
      throw ThumblatchError(.invalidRequest, "\(error)")
    }
  }
}
