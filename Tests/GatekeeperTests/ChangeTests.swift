import Gatekeeper
import TestSupport
import Testing
import ThumblatchModel

extension Till {
  /// "own", "own, by PIN", "technician", "both", or the code of the refusal.
  fileprivate func plan(
    _ change: Change, _ approval: ChangeApproval = .unstated, by caller: Caller, offersPIN: Bool = false,
    items: [LiveItem] = []
  ) throws -> String {
    let people = try Person.all()
    do {
      let plan = try gate.plan(
        change, approval, by: caller, offersPIN: offersPIN, operators: people, items: items)
      if case .selfService(_, let proof) = plan.deed { return proof == .pin ? "own, by PIN" : "own" }
      return plan.techniciansDeed == nil ? "technician" : "both"
    } catch {
      return error.code.rawValue
    }
  }
}

@Suite struct ChangeTests {
  @Test(
    arguments: [
      (.fingerChange, "current login shared", "any"), (.fingerRetirement, "current login shared", ""),
      (.pinReset, "login", "current any"), (.removal(hadFingers: true), "current any login shared", ""),
      (.removal(hadFingers: false), "current any login", ""),
    ] as [(Consequences.Cause, String, String)])
  func whatAChangeDestroys(cause: Consequences.Cause, always: String, withoutProof: String) throws {
    let items = try [
      item("current", of: ana, .currentSet), item("any", .key, of: ana, .anySet),
      item("login", .login, of: ana, .currentSet), item("another's", of: bo, .currentSet),
      item("shared", of: nil, .currentSet), item("lasting", of: nil, .anySet),
    ]
    let consequences = Consequences(of: cause, for: ana, among: items)
    #expect(consequences.destroyed(withOwnProof: true).map(\.name).joined(separator: " ") == always)
    #expect(
      consequences.losses.filter(\.isKeptByProof).map(\.key.name).joined(separator: " ") == withoutProof)
    #expect(consequences.destroyed(withOwnProof: false) == consequences.losses.map(\.key))
  }

  @Test(
    arguments: [
      (.setPIN(ana), .secret, .currentSet, "not_permitted"), (.setPIN(ana), .key, .anySet, "not_permitted"),
      (.setPIN(ana), .login, .currentSet, "technician"),
      (.unenroll(ana, nil), .secret, .currentSet, "technician"),
      (.unenroll(ana, nil), .secret, .anySet, "not_permitted"),
      (.enroll(ana, .leftThumb), .key, .anySet, "not_permitted"),
    ] as [(Change, ItemKey.Kind, Binding, String)])
  func whatAProofWouldKeepNeedsAFlag(change: Change, kind: ItemKey.Kind, bind: Binding, plain: String) throws
  {
    let (till, items) = (Till(unlockedBy: tess), [try item("a", kind, of: ana, bind)])
    let plans = try [ChangeApproval.unstated, .askOperator, .reset].map {
      try till.plan(change, $0, by: admin, items: items)
    }
    #expect(plans == [plain, "both", "technician"])
  }

  @Test(
    arguments: [
      (ana, app, .setPIN(ana), .unstated, false, "own"),
      (ana, app, .setPIN(ana), .reset, false, "not_permitted"),
      (bo, app, .setPIN(ana), .unstated, true, "own"),
      (bo, app, .setPIN(ana), .unstated, false, "not_permitted"),
      (bo, app, .setPIN(moe), .unstated, false, "own"),
      (tess, admin, .setPIN(ana), .unstated, true, "technician"),
      (tess, admin, .setPIN(moe), .unstated, true, "own"),
      (tess, admin, .setPIN(moe), .unstated, false, "technician"),
      (tess, admin, .setPIN(moe), .askOperator, true, "both"),
      (ana, app, .unenroll(ana, nil), .unstated, false, "own"),
      (ana, admin, .unenroll(bo, nil), .unstated, false, "not_permitted"),
      (tess, admin, .unenroll(tess, nil), .unstated, false, "technician"),
      (tess, app, .unenroll(tess, nil), .unstated, false, "own"),
      (tess, admin, .setFingerUnlock(tess, true), .unstated, false, "own"),
      (tess, admin, .setFingerUnlock(ana, false), .unstated, false, "technician"),
      (tess, admin, .setFingerUnlock(ana, true), .unstated, false, "both"),
      (ana, admin, .unblock(ana), .unstated, false, "not_permitted"),
    ] as [(OperatorID, Caller, Change, ChangeApproval, Bool, String)])
  func whoseChangeItIs(
    session: OperatorID, caller: Caller, change: Change, approval: ChangeApproval, offersPIN: Bool,
    wanted: String
  ) throws {
    let till = Till(unlockedBy: session)
    till.profiles[moe]?.mustChangePIN = true
    #expect(try till.plan(change, approval, by: caller, offersPIN: offersPIN) == wanted)
  }

  @Test(
    arguments: [
      (ana, .finger, .fingerOrPIN, "own"), (ana, .pin, .finger, "own, by PIN"), (bo, .pin, .finger, "own"),
      (nil, .fingerAndPIN, .finger, "own, by PIN"), (ana, .finger, .fingerAndPIN, "own, by PIN"),
    ] as [(OperatorID?, ProofKind, ProofKind, String)])
  func aFingerAloneChoosesNoPINThatIsAskedFor(
    owner: OperatorID?, proof: ProofKind, backend: ProofKind, wanted: String
  ) throws {
    let till = Till(unlockedBy: ana) { $0.approvalProofs = ["main": backend] }
    #expect(
      try till.plan(.setPIN(ana), by: app, items: [item("a", of: owner, .anySet, proof: proof)]) == wanted)
  }

  @Test func whatCannotBeChangedWhoeverAsks() throws {
    var people = try Person.all()
    people[bo]?.isOnRoster = true
    // A technician who has neither a PIN nor a finger could not get in.
    people[moe] = Person(name: try OperatorName("moe"), role: .technician, fingers: [])
    people[moe]?.hasPIN = false
    let rows: [(Change, ErrorCode?)] = try [
      (.remove(tess), .notPermitted), (.setRole(tess, .manager), .notPermitted), (.remove(moe), nil),
      (.setRole(bo, .manager), .notPermitted), (.rename(bo, OperatorName("b")), .notPermitted),
      (.rename(ana, OperatorName("ANA")), nil), (.rename(ana, OperatorName("mia")), .alreadyExists),
      (.add(OperatorName("Ana"), .operator), .alreadyExists), (.unenroll(ana, .leftThumb), .notEnrolled),
      (.setFingerUnlock(moe, false), .notPermitted), (.unblock(OperatorID(rawValue: "gone")), .notFound),
    ]
    for (change, code) in rows { #expect(failure { try change.check(among: people) } == code, "\(change)") }
  }

  @Test func aDemotionEndsAnEnrollmentAndVoidsItsGrant() throws {
    let till = Till(unlockedBy: tess)
    till.ask(.administer(.enroll(ana, .leftThumb), askOperator: false), by: admin)
    let terms = try till.redeem()
    #expect(till.capture(under: terms) == "open")
    till.profiles[tess]?.role = .manager
    #expect(till.outcome() == "not_permitted" && failure { try till.gate.confirm(terms) } == .notPermitted)
  }
}
