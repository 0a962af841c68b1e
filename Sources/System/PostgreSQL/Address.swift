import CPostgreSQL
import ThumblatchModel

/// A connection URL. It may hold a password, so nothing here shows it.
public struct Address: Sendable {
  let url: Secret

  /// libpq's own complaints quote the URL, so this refuses whatever they could quote a password from.
  public init(parsing text: String) throws(ThumblatchError) {
    let rest: Substring = text.drop { $0 != "/" }.dropFirst(2)
    // With a bare @ or / in a password, libpq takes a part of it for the host or the database.
    let afterUser: Substring = rest.drop { $0 != "@" && $0 != "/" }.dropFirst()
    guard text.hasPrefix("postgres://") || text.hasPrefix("postgresql://"), !afterUser.contains("@"),
      !rest.drop(while: { $0 != "?" }).contains("@"),
      Self.isWellFormed(text)
    else {
      throw ThumblatchError(
        .invalidRequest,
        "The database URL is malformed. Give postgres://USER@HOST:PORT/NAME, and percent-encode any @, /, ? or % in a name or password."
      )
    }
    url = Secret(text: text)
  }

  private static func isWellFormed(_ text: String) -> Bool {
    guard let options = PQconninfoParse(text, nil) else { return false }
    defer { PQconninfoFree(options) }
    // Without its @ and host, USER:PASSWORD reads as HOST:PORT.
    return sequence(first: options) { $0 + 1 }.prefix { $0.pointee.keyword != nil }.allSatisfy { option in
      guard String(cString: option.pointee.keyword) == "port", let ports = option.pointee.val else {
        return true
      }
      return String(cString: ports).split(separator: ",").allSatisfy { UInt16($0) != nil }
    }
  }
}
