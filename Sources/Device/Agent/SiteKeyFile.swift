import Posix
import ThumblatchModel

/// A site's key that was put into the state folder for the first boot. It lies there, and not beside the join file,
/// because the agent must be able to destroy it: a device that kept it could read its site's records for ever.
struct SiteKeyFile {
  let path: String

  /// Nil if there is none.
  init?(in stateFolder: String) {
    path = "\(stateFolder)/site-key"
    guard (try? Files.status(of: path)) != nil else { return nil }
  }

  func key() throws(ThumblatchError) -> String { try JoinFile.secretText(at: path) }

  func destroy() throws(SystemError) {
    try Files.replaceWiping(path, with: [])
    try Files.remove(path)
  }
}
