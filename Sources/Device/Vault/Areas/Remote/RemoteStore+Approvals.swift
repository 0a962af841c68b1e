import BackendWire
import Posix
import ThumblatchModel

/// Reading the approvals of actions for the fleet's backend.
extension RemoteStore {
  public func tokenKey() throws(ThumblatchError) -> TokenKey { try vault.tokenKey() }

  /// The next tokens, in the order of their counters, without those that are damaged. It is empty after the last.
  public func approvals(after counter: Int64, mostBytes: Int) throws(ThumblatchError) -> [String] {
    try vault.withStore { store in
      var (tokens, size, reached): ([String], Int, Int64) = ([], 0, counter)
      while tokens.isEmpty {
        let rows: [Tables.ApprovalRow] = try store.tables.approvals(after: reached, limit: 50)
        guard let last = rows.last, last.counter > reached else { break }
        reached = last.counter
        for row in rows {
          guard let token = store.approval(in: row)?.token else {
            Log.error("the approval with the counter \(row.counter) is damaged, and cannot be sent")
            continue
          }
          size += token.utf8.count + 3
          guard size <= mostBytes || tokens.isEmpty else { break }
          tokens.append(token)
        }
      }
      return tokens
    }
  }

  /// Lets the approvals up to this counter make way for newer ones. It writes nothing: the next approval stores it.
  public func noteCollected(upTo counter: Int64, from key: TokenKey) {
    vault.collectedApprovals = [key.device: counter]
  }
}
