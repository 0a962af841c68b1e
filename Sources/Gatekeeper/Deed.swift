import ThumblatchModel

/// What a caller wants to do.
public enum Deed: Hashable, Sendable {
  case unlock(OperatorID?)
  /// A bare proof, from the session's operator or, with a role, from a holder of it.
  case verify(ProofKind, role: Role?, holder: OperatorID?)
  /// Releases a secret or uses a private key. The digest tells one use from another.
  case use(ItemKey, Policy, digest: Bytes)
  /// Creates, replaces, rotates or deletes an item. That reveals nothing, so it needs no proof.
  case manage(ItemKey, Policy)
  /// Makes an approval key.
  case register(ItemKey)
  case approve(ItemKey, ProofKind, Payment)
  /// A technician's change. With `askOperator`, the proof is that of the operator who is changed.
  case administer(Change, askOperator: Bool)
  /// An operator's change to their own PIN or fingers.
  case selfService(Change, ProofKind)
  case maintain(Maintenance)

  /// Whether a second, equal request may share the first one's prompt. The others carry values that the
  /// deed does not show, such as a new PIN, or must not happen twice.
  var isJoinable: Bool {
    switch self {
    case .unlock, .verify, .use: true
    case .manage, .register, .approve, .administer, .selfService, .maintain: false
    }
  }

  public var change: Change? {
    switch self {
    case .administer(let change, _), .selfService(let change, _): change
    case .unlock, .verify, .use, .manage, .register, .approve, .maintain: nil
    }
  }

  public var item: ItemKey? {
    switch self {
    case .use(let key, _, _), .manage(let key, _), .register(let key), .approve(let key, _, _): key
    case .unlock, .verify, .administer, .selfService, .maintain: nil
    }
  }
}

public enum Change: Hashable, Sendable {
  case add(OperatorName, Role)
  case remove(OperatorID)
  case setRole(OperatorID, Role)
  case unblock(OperatorID)
  case setPIN(OperatorID)
  case enroll(OperatorID, Finger)
  /// All fingers, if nil.
  case unenroll(OperatorID, Finger?)

  public var target: OperatorID? {
    switch self {
    case .add: nil
    case .remove(let id), .setRole(let id, _), .unblock(let id), .setPIN(let id), .enroll(let id, _),
      .unenroll(let id, _):
      id
    }
  }
}

/// What only root or the agent's own user may do.
public enum Maintenance: Hashable, Sendable {
  case setup, recover, reset
  /// Seals the anchor to the present boot measurements, or frees it from them.
  case reseal
}
