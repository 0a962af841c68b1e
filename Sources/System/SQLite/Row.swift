import CSQLite
import ThumblatchModel

public enum Cell: Sendable, Equatable {
  case null
  case integer(Int64)
  case text(String)
  case blob(Bytes)
}

/// A type that can be bound to a statement and read from a row.
public protocol SQLValue {
  var cell: Cell { get }
  init?(cell: Cell)
}

public struct Row: Sendable {
  let cells: [Cell]

  public init(cells: [Cell]) { self.cells = cells }

  /// A column of another type than asked for is reported as damage.
  public func value<Value: SQLValue>(_ index: Int, as type: Value.Type = Value.self) throws(SQLiteError)
    -> Value
  {
    guard cells.indices.contains(index), let value = Value(cell: cells[index]) else {
      throw SQLiteError(code: SQLITE_CORRUPT, description: "column \(index) does not hold \(Value.self)")
    }
    return value
  }
}

extension Int64: SQLValue {
  public var cell: Cell { .integer(self) }
  public init?(cell: Cell) {
    guard case .integer(let number) = cell else { return nil }
    self = number
  }
}

extension String: SQLValue {
  public var cell: Cell { .text(self) }
  public init?(cell: Cell) {
    guard case .text(let text) = cell else { return nil }
    self = text
  }
}

extension [UInt8]: SQLValue {
  public var cell: Cell { .blob(self) }
  public init?(cell: Cell) {
    guard case .blob(let bytes) = cell else { return nil }
    self = bytes
  }
}

extension Optional: SQLValue where Wrapped: SQLValue {
  public var cell: Cell { self?.cell ?? .null }
  public init?(cell: Cell) {
    if cell == .null {
      self = .none
    } else if let value = Wrapped(cell: cell) {
      self = .some(value)
    } else {
      return nil
    }
  }
}
