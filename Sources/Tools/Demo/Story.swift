import FoundationEssentials
import Posix
import ThumblatchAPI
import ThumblatchModel

/// The scenes of the demo. Each checks what happened before it tells of it.
struct Story {
  let stage: Stage
  let kiosk: Kiosk
  let tell: (_ step: String, _ message: String) throws -> Void

  private let tess: Cast.Person = Cast.technician
  private let ana: Cast.Person = Cast.cashier
  private let tokenName: String = "till-token"

  func play() throws {
    try start()
    try setUp()
    try refuseStranger()
    try unlockByFinger()
    try keepToken()
    try pay()
    try confirm()
    try refund(payOffline())
    try lockByItself()
    try unlockByPIN()
    try addFinger()
    try addSecondTill()
  }

  /// The new finger ended the cashier's login, so she signs in again for whoever uses the kept agent.
  func prepareToKeep() throws {
    try signIn(step: "signed_in_again")
    try signInToBank()
    for person in [tess, ana] { try stage.write("\(person.name).pin", person.pin) }
  }

  private func start() throws {
    let url: String = try stage.startBackend()
    try stage.startAgent(backend: url)
    let status: StatusReport = try kiosk.call(Status())
    try check(
      status.state == .unprovisioned && status.reader.simulated, "a new agent with a simulated reader")
    try tell("started", "An agent with a simulated reader runs in \(stage.folder), and a backend at \(url).")
  }

  private func setUp() throws {
    try kiosk.call(Setup(name: tess.name, newPin: tess.pin))
    try unlock(tess)
    try check(kiosk.call(Status()).role == .technician, "a technician's session")
    try tell("set_up", "The technician \(tess.name) sets up the device and unlocks it with her PIN.")

    try kiosk.call(AddOperator(name: ana.name, newPin: ana.pin))
    let before: UInt64 = kiosk.touches
    let change: OperatorChange = try kiosk.call(
      Enroll(name: ana.name, finger: .rightIndex, consent: true), finger: Cast.firstFinger)
    try check(change.fingers == [.rightIndex], "one enrolled finger")
    let touches: UInt64 = kiosk.touches - before
    try hireManager()
    try tell(
      "enrolled",
      "She adds the cashier \(ana.name), and enrolls her right index finger in \(touches) touches. "
        + "She does the same for the manager \(Cast.manager.name)."
    )
  }

  private func refuseStranger() throws {
    try kiosk.call(Lock())
    var missed: Bool = false
    try expect(.cancelled) {
      try kiosk.call(Unlock()) { event in
        if event.kind == .touch, !missed { try kiosk.touch(Cast.strangersFinger) }
        if event.kind == .miss, let id = try kiosk.call(Status()).prompt?.id {
          missed = true
          try kiosk.call(CancelPrompt(id: id))
        }
      }
    }
    try check(missed && kiosk.call(Status()).state == .locked, "a miss and a locked device")
    try tell(
      "stranger_refused",
      "\(tess.name) locks the device. A stranger's finger is refused, and it stays locked.")
  }

  private func unlockByFinger() throws {
    let proof: Proved = try kiosk.call(Unlock(), finger: Cast.firstFinger)
    try check(proof.operator == ana.name && proof.method == .finger, "the cashier's finger to unlock")
    try tell("unlocked_by_finger", "\(ana.name) touches the reader, is recognised, and the device unlocks.")
  }

  private func keepToken() throws {
    let token = Data((0..<32).map { _ in UInt8.random(in: 0...255) })
    try kiosk.call(PutSecret(name: tokenName, data: token))
    let read: Released = try kiosk.call(GetSecret(name: tokenName), finger: Cast.firstFinger)
    try check(read.data == token && read.method == .finger, "the same token, for a finger")
    try tell("token_read", "She stores a token, and her finger releases the same \(token.count) bytes.")
  }

  private func signIn(step: String) throws {
    let account: Account = try kiosk.call(
      Login(user: Cast.account, password: Cast.password), finger: Cast.firstFinger)
    try check(account.registered, "a registered approval key")
    try tell(step, "She signs in to the backend as \(account.user), which registers her approval key.")
  }

  private func pay() throws {
    try signIn(step: "signed_in")
    var purpose: String = ""
    let approval: Approval = try kiosk.call(
      Approve(id: "demo-1", amount: Cast.price, currency: Cast.currency, payee: Cast.payee),
      finger: Cast.firstFinger
    ) { purpose = $0.purpose ?? purpose }
    try check(purpose.contains(Cast.price) && purpose.contains(Cast.payee), "a prompt that shows the payment")
    try check(approval.outcome == .approved && approval.method == .finger, "a payment approved by finger")
    let balance = try Money(parsing: approval.balance ?? "", currency: Currency(approval.currency))
    try check(balance.decimal == Cast.closingBalance, "a balance of \(Cast.closingBalance), not \(balance)")
    try tell(
      "paid",
      "Her finger approves \(purpose.quoted). The backend takes the balance from \(Cast.openingBalance) "
        + "to \(Cast.closingBalance).")
  }

  private func signInToBank() throws {
    try kiosk.call(
      Login(backend: Cast.bank, user: Cast.account, password: Cast.password), finger: Cast.firstFinger)
  }

  private func confirm() throws {
    try signInToBank()
    let request: Event = try kiosk.watch(for: .confirmation) {
      try stage.administer([
        "confirmation", "start", Cast.account, "--type", "refund", "--field", "amount=\(Cast.refund)",
      ])
    }
    let (id, purpose) = (request.confirmation ?? "", request.purpose ?? "")
    let accepted: ConfirmationInfo = try kiosk.call(
      AcceptConfirmation(id: id, backend: Cast.bank), finger: Cast.firstFinger)
    try check(purpose.contains(Cast.refund) && accepted.purpose == purpose, "a request that shows the refund")
    try check(
      accepted.method == .finger && accepted.bound == true, "a finger's signature of that very refund")
    try check(
      kiosk.call(GetConfirmation(id: id, backend: Cast.bank)).status == "approved", "the backend's approval")
    try tell("confirmed", "The backend pushes the request \(purpose.quoted), and her finger accepts it.")
  }

  private func lockByItself() throws {
    let event: Event = try kiosk.watch(for: .locked) { try kiosk.call(Background()) }
    try check(event.reason == "background", "the background timer to lock")
    try expect(.locked) { try kiosk.call(GetSecret(name: tokenName), finger: Cast.firstFinger) }
    try kiosk.call(Foreground())
    try tell(
      "locked_itself",
      "The app goes to the background for \(Cast.backgroundLimit.spelled). The device locks itself, "
        + "and refuses the token.")
  }

  private func unlockByPIN() throws {
    try unlock(ana)
    try tell("unlocked_by_pin", "\(ana.name) unlocks it with her PIN.")
  }

  private func addFinger() throws {
    try unlock(tess)
    let change: OperatorChange = try kiosk.call(
      Enroll(name: ana.name, finger: .leftIndex, consent: true), finger: Cast.secondFinger)
    try check(Set(change.fingers) == [.leftIndex, .rightIndex], "two enrolled fingers")
    try tell("finger_added", "\(tess.name) adds a second finger for \(ana.name).")

    let proof: Proved = try kiosk.call(Unlock(), finger: Cast.secondFinger)
    try check(proof.operator == ana.name, "the new finger to unlock")
    try expect(.enrollmentChanged) { try kiosk.call(GetSecret(name: tokenName), finger: Cast.secondFinger) }
    try tell("token_gone", "The new finger unlocks the device, but the token is gone: enrollment_changed.")
  }

  private func unlock(_ person: Cast.Person) throws {
    let proof: Proved = try kiosk.call(Unlock(name: person.name), pin: person.pin)
    try check(proof.operator == person.name && proof.method == .pin, "the PIN of \(person.name) to unlock")
  }

  func check(_ happened: Bool, _ expectation: String) throws {
    guard happened else { throw Surprise("it expected \(expectation)") }
  }

  func expect(_ code: ErrorCode, from body: () throws -> Void) throws {
    do {
      try body()
    } catch let error as ThumblatchError where error.code == code {
      return
    }
    throw Surprise("it expected the error \(code.rawValue), but the call succeeded")
  }
}
