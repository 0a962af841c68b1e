import ThumblatchModel

/// One person's proof.
public struct Proof: Hashable, Sendable {
  public let `operator`: OperatorID
  public let method: ProofMethod
  /// The epoch of the operator's enrollment set when they gave it.
  public let setEpoch: Int
  /// Given for this very request, and not reused.
  public let isFresh: Bool
}

/// What the gate allowed, to whom, and on what proof. Having a copy allows nothing.
public struct Terms: Hashable, Sendable {
  public let deed: Deed
  public let caller: Caller
  public let purpose: String
  public let proofs: [Proof]
  /// Whose session it was given in.
  public let sessionOperator: OperatorID?
  /// Nil for a deed that locking does not concern.
  public let sessionEpoch: UInt64?

  /// Throws if the device was locked, or anyone's fingers changed, since the proof.
  public func check(sessionEpoch current: UInt64, setEpoch: (OperatorID) -> Int?) throws(ThumblatchError) {
    guard sessionEpoch == nil || sessionEpoch == current else {
      throw ThumblatchError(
        .locked, "The session ended before the request was finished. Unlock and try again.")
    }
    guard proofs.allSatisfy({ setEpoch($0.operator) == $0.setEpoch }) else { throw .proofOutdated }
  }
}

/// A successful request, to be redeemed once.
public struct Ticket: Hashable, Sendable {
  let call: CallID
}

/// Permission for one deed. Only the gate can make one, and using it uses it up.
public struct Grant: ~Copyable, Sendable {
  public let terms: Terms

  init(_ terms: Terms) { self.terms = terms }
}
