import EventLoop
import ThumblatchModel

/// The records on a match-on-chip reader. A call that is cancelled before its turn does nothing. After that, cancelling
/// ends only the wait.
extension Reader {
  /// Those of the prints that stand for a record on some reader's chip.
  public nonisolated func handles(among prints: [Secret]) -> [Secret] {
    prints.filter { Print($0)?.isOnChip == true }
  }

  /// Those of the prints that stand for none of the records that `others` stand for.
  public func prints(_ prints: [Secret], notAmong others: [Secret]) -> [Secret] {
    let known: [Print] = others.compactMap { Print($0) }
    return prints.filter { Print($0).map { print in !known.contains { print.isSame(as: $0) } } ?? false }
  }

  /// Removes records, skipping any that the chip does not hold. Returns the prints that are another reader's.
  @discardableResult
  public func forget(_ prints: [Secret]) async throws(ReaderError) -> [Secret] {
    guard !prints.isEmpty else { return [] }
    return try await use { device throws(DeviceError) in
      var left: [Secret] = []
      for serialized in prints {
        guard device.canDelete, let print = device.load(serialized) else {
          left.append(serialized)
          continue
        }
        self.keeper.limitTurn()
        do throws(DeviceError) { try await device.delete(print) } catch .notFound { continue }
      }
      return left
    }
  }

  /// A handle for each record, or nil if the reader cannot list them.
  public func records() async throws(ReaderError) -> [Secret]? {
    try await use { device throws(DeviceError) in
      guard device.canList else { return nil }
      return try await device.list().map(\.serialized)
    }
  }

  /// Removes every record. False if the reader cannot.
  public func clear() async throws(ReaderError) -> Bool {
    try await use { device throws(DeviceError) in
      guard device.canClear else { return false }
      try await device.clear()
      return true
    }
  }

  private func use<Value: Sendable>(
    _ operation: @escaping @ReaderActor (Device) async throws(DeviceError) -> Value
  ) async throws(ReaderError) -> Value {
    let call = Call<Value>(keeper)
    return try await call.run { [keeper] () throws(ReaderError) in
      guard !call.isOver else { return }
      let device: Device = try keeper.openDevice()
      do throws(DeviceError) {
        call.end(.success(try await operation(device)))
      } catch {
        await keeper.recover(device, from: error) { call.end(.failure($0)) }
      }
    }
  }
}
