import Cryptography
import SQLite
import ThumblatchModel

/// The error for a stored value that cannot be read.
func damage(to part: String) -> ThumblatchError {
  ThumblatchError(.storageFailed, "The database holds a damaged \(part). Restore it from a backup.")
}

extension Row {
  func publicKey(_ index: Int) throws -> PublicKey {
    guard let key = PublicKey(stored: try value(index)) else { throw damage(to: "key") }
    return key
  }

  func keyword<Word: Keyword>(_ index: Int) throws -> Word {
    guard let word = Word(rawValue: try value(index)) else { throw damage(to: "record") }
    return word
  }

  func json<Value: Decodable>(_ index: Int) throws -> Value {
    guard let value: Value = try? JSON.decode(from: value(index)) else { throw damage(to: "record") }
    return value
  }

  func isNull(_ index: Int) -> Bool { (try? value(index, as: Int64?.self) == nil) ?? false }
}

extension Moment: SQLValue {
  public var cell: Cell { unixMilliseconds.cell }
  public init?(cell: Cell) {
    guard let number = Int64(cell: cell) else { return nil }
    self.init(unixMilliseconds: number)
  }
}

extension TokenHash: SQLValue {
  var cell: Cell { bytes.cell }
  init?(cell: Cell) {
    guard let bytes = Bytes(cell: cell) else { return nil }
    self.init(bytes: bytes)
  }
}
