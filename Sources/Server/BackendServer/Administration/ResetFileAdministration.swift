import BackendWire
import ThumblatchModel

/// A file for `receipt import`, sorted by what becomes of each line.
public struct ImportedFile: Sendable {
  /// A payment that a reset saved and that was not queued, with what the ledger says of it.
  public struct Other: Encodable, Sendable {
    public let reference: String
    public let key: String
    /// What the device knew: `unsent` or `outcome_unknown`.
    public let state: String
    public let amount: String
    public let currency: String
    public let payee: String
    /// These are nil if it never arrived.
    public let status: PaymentRecord.Status?
    public let payment: String?
  }

  public fileprivate(set) var receipts: [(text: Bytes, line: Int)] = []
  public fileprivate(set) var others: [Other] = []
  /// How many lines are encrypted to another backend.
  public fileprivate(set) var foreign: Int = 0
}

/// Reads the file that a device's reset leaves.
public struct ResetFileAdministration: Sendable {
  private struct Heading: Decodable {
    let version: Int
  }

  private struct Saved: Decodable {
    let id: String
    let state: String
    let amount: String
    let currency: String
    let payee: String
    let idempotencyKey: String
    let receipt: String?
  }

  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// A line that no reset wrote is taken for a receipt.
  public func sort(_ lines: [(text: Bytes, line: Int)]) throws -> ImportedFile {
    let key: ReceiptKey = try database.transaction { try ReceiptKey(in: $0) }
    return try database.snapshot { store in
      var file = ImportedFile()
      for (text, line) in lines {
        guard let version = try? JSON.decode(Heading.self, from: text).version else {
          file.receipts.append((text, line))
          continue
        }
        guard let saved = try Self.read(text, version: version, line: line, with: key) else {
          file.foreign += 1
          continue
        }
        guard saved.state != PaymentOutcome.queued.rawValue else {
          file.receipts.append((Bytes((saved.receipt ?? "").utf8), line))
          continue
        }
        let payment: PaymentRecord? = try store.payments.findInAnyAccount(key: saved.idempotencyKey)
        file.others.append(
          ImportedFile.Other(
            reference: saved.id, key: saved.idempotencyKey, state: saved.state, amount: saved.amount,
            currency: saved.currency, payee: saved.payee, status: payment?.status, payment: payment?.id))
      }
      return file
    }
  }

  /// Nil if it is for another backend.
  private static func read(_ text: Bytes, version: Int, line: Int, with key: ReceiptKey) throws -> Saved? {
    func refusal(_ cause: String) -> ThumblatchError {
      ThumblatchError(.invalidRequest, "Nothing was imported. Line \(line) \(cause).")
    }
    guard version <= SealedLine.version else {
      throw refusal("has version \(version), and this program reads up to \(SealedLine.version). Upgrade it")
    }
    var plain: Bytes? = text
    if version == SealedLine.version {
      guard let sealed: SealedLine = try? JSON.decode(from: text) else { throw refusal("is damaged") }
      guard sealed.key == key.publicKey.receiptKeyName else { return nil }
      plain = try key.open(sealed)
    }
    guard let plain, let saved: Saved = try? JSON.decode(from: plain, keys: .snakeCase) else {
      throw refusal("is damaged")
    }
    return saved
  }
}
