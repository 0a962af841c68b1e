/// Why an export is not the log that the device sealed.
public struct AuditFault: Error, Sendable, Equatable {
  public enum Kind: String, Sendable {
    case edited, dropped, reordered
    /// An entry stands twice, or a line stands where the seal covers none.
    case inserted
    /// The chain is whole but is not the one that was sealed.
    case rewritten
    /// The file does not end in a seal.
    case truncated
    case badSeal = "bad_seal"
    /// The log does not hold the end of the earlier one.
    case rolledBack = "rolled_back"
    /// The entries that would join it to the earlier one have made way for newer ones.
    case unlinked
  }

  public let kind: Kind
  /// The number of the first entry at fault.
  public let entry: Int64?
  /// Where in the file the fault shows.
  public let line: Int?
  public let message: String

  init(_ kind: Kind, entry: Int64? = nil, line: Int? = nil, _ message: String) {
    (self.kind, self.entry, self.line, self.message) = (kind, entry, line, message)
  }
}
