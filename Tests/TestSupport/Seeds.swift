import Foundation

/// The seeds that a simulation plays: `THUMBLATCH_SEED` alone, or `usual` times `THUMBLATCH_ROUNDS` of them.
public func seeds(_ usual: UInt64) -> ClosedRange<UInt64> {
  func number(_ name: String) -> UInt64? { ProcessInfo.processInfo.environment[name].flatMap { UInt64($0) } }
  return number("THUMBLATCH_SEED").map { $0...$0 } ?? 1...usual * max(number("THUMBLATCH_ROUNDS") ?? 1, 1)
}
