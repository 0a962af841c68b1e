import Audit
import ThumblatchAPI
import ThumblatchClient
import ThumblatchModel

/// The agent's audit log as it was sealed at one moment, read page by page.
final class AuditReader {
  private let connection: AgentConnection
  private(set) var summary: AuditSummary

  init(socket: String) throws {
    connection = try AgentConnection(path: socket)
    summary = try connection.call(SealAudit())
  }

  /// Gives the lines of the entries that `summary` covers, oldest first.
  func forEachPage(_ body: ([String]) throws -> Void) throws {
    var reached: Int64 = summary.first - 1
    while reached < summary.last {
      let page: AuditPage = try connection.call(ReadAudit(after: reached, last: summary.last))
      // A gap is either damage, which a verifier must see, or a full log that has dropped its oldest
      // entries since the seal.
      if page.entries.isEmpty || Int64(page.entries.count) != page.reached - reached {
        let now: AuditSummary = try connection.call(SealAudit())
        if now.first > reached + 1 {
          guard reached == summary.first - 1 else {
            throw ThumblatchError(.busy, "The log dropped old entries faster than they were read. Try again.")
          }
          (summary, reached) = (now, now.first - 1)
          continue
        }
      }
      guard page.reached > reached else { return }
      try body(page.entries)
      reached = page.reached
    }
  }

  func entry(_ line: String) throws -> AuditEntry {
    do {
      return try JSON.decode(AuditEntry.self, from: Bytes(line.utf8))
    } catch {
      throw ThumblatchError(.internal, "An entry from the agent \(error).")
    }
  }

  /// The people in a member of `entry`. Someone who has been removed is only an id.
  func names(in member: String, of entry: AuditEntry) -> String? {
    entry[member]?.split(separator: ",").map { summary.names[String($0)] ?? String($0) }.joined(
      separator: ", ")
  }

  /// The entry's members, with `operator_name` and `subject_name`.
  func named(_ entry: AuditEntry) -> [String: AuditEntry.Value] {
    var members: [String: AuditEntry.Value] = entry.members
    for member in ["operator", "subject"] {
      members["\(member)_name"] = names(in: member, of: entry).map(AuditEntry.Value.text)
    }
    return members
  }
}
