import FoundationEssentials
import Glibc
import Posix
import ThumblatchAPI
import ThumblatchModel

/// fprintd's state folder, which the agent may not read: `USER/DRIVER/DEVICE/FINGER`. No print is parsed here.
struct FprintdFolder {
  static let defaultPath: String = "/var/lib/fprint"
  private static let printBytes: Int = 1 << 17

  private(set) var prints: [FprintdFile] = []
  private(set) var skipped: [ImportRemark] = []

  /// `users` are `USER` or `USER=NAME`. With none, it takes everyone.
  init(_ path: String, users: [String]) throws(ThumblatchError) {
    let present: [String]
    do {
      present = try Files.names(in: path)
    } catch {
      let hint: String = error.code == EACCES ? "Run this as root." : "Name another with --fprintd-dir."
      throw ThumblatchError(
        .invalidRequest, "fprintd's folder is unreadable: \(error.description.printable). \(hint)")
    }
    var names: [(user: String, operator: String)] = users.isEmpty ? present.map { ($0, $0) } : []
    for choice in users {
      let parts: [String] = choice.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(
        \.trimmed)
      guard let user = parts.first, present.contains(user), !names.contains(where: { $0.user == user }) else {
        throw ThumblatchError(
          .invalidRequest, "--user \(choice.quoted) is given twice, or has no prints in \(path.quoted).")
      }
      names.append((user, try OperatorName(parts.last ?? user).description))
    }
    for (user, name) in names { read(user, in: path, levelsAbovePrints: 3, for: name) }
    guard !prints.isEmpty || !skipped.isEmpty else {
      throw ThumblatchError(.notFound, "There are no prints in \(path.quoted).")
    }
    guard prints.reduce(0, { $0 + $1.data.count + 256 }) <= Invocation.sealedBytes else {
      throw ThumblatchError(
        .tooLarge, "These are too many prints for one import. Take them in parts, with --user.")
    }
  }

  private mutating func read(_ place: String, in root: String, levelsAbovePrints: Int, for name: String) {
    let path: String = "\(root)/\(place)"
    do {
      guard levelsAbovePrints == 0 else {
        for entry in try Files.names(in: path) {
          read("\(place)/\(entry)", in: root, levelsAbovePrints: levelsAbovePrints - 1, for: name)
        }
        return
      }
      // The file's name is the finger's number in libfprint, as one hexadecimal digit.
      guard
        let finger = zip(1..., Finger.allCases).first(where: {
          place.hasSuffix("/" + String($0.0, radix: 16))
        })?.1,
        try Files.status(of: path).map({ $0.st_mode & S_IFMT }) == S_IFREG,
        let bytes = try Files.read(path, limit: Self.printBytes)
      else { return skipped.append(ImportRemark(file: place, message: "It is not the file of a finger.")) }
      prints.append(FprintdFile(name: name, finger: finger, file: place, data: Data(bytes)))
    } catch {
      skipped.append(ImportRemark(file: place, message: "It is unreadable: \(error.description.printable)."))
    }
  }
}
