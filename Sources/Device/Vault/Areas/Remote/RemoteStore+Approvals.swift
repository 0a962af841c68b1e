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

  /// Returns the counter up to which the backend has the approvals, and lets those make way for newer ones.
  /// It writes nothing: the next approval stores it.
  ///
  /// A disk that was put back or copied repeats counters, so a mark counts only if this vault has the very token that it
  /// names. Otherwise none counts as collected.
  public func noteCollected(upTo mark: DeviceAPI.ApprovalMark) throws(ThumblatchError) -> Int64 {
    try vault.withStore { store in
      var reached: Int64 = 0
      if let counter = Int64(mark.counter), counter > 0,
        let row = try store.tables.approvals(after: counter - 1, limit: 1).first, row.counter == counter,
        let record = store.approval(in: row), try ApprovalToken(stored: record.token).hash == mark.hash
      {
        reached = counter
      }
      vault.collectedApprovals = [store.catalog.deviceID: reached]
      return reached
    }
  }
}
