import EventLoop
import Gatekeeper
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

extension OperatorInfo {
  @ServiceActor
  package init(_ id: OperatorID, _ stored: StoredOperator, gate: Gate, scanner: Scanner) {
    self.init(
      name: stored.name.description, role: stored.role, fingers: stored.fingers,
      pinChangeRequired: stored.mustChangePIN, fingerLockout: LockoutInfo(of: .finger(id), in: gate),
      pinLockout: LockoutInfo(of: .pin(id), in: gate), fingerUnlock: stored.fingerUnlock,
      rostered: stored.person == nil ? nil : true, pinMissing: stored.hasPIN ? nil : true)
    number = stored.number?.description
    roams = stored.roams ? true : nil
    let stale: [StaleFinger] = scanner.staleFingers(in: stored)
    needsEnrollment = stale.isEmpty ? nil : stale
  }
}

extension LockoutInfo {
  package init(of counter: Counter, in gate: Gate) {
    let (misses, wait, isExhausted) = gate.standing(of: counter, at: .now)
    self.init(misses: misses, retryAfter: wait?.secondsRoundedUp, exhausted: isExhausted)
  }
}
