import Roaming
import ThumblatchAPI
import ThumblatchModel

/// The scenes in which the shop gets a second till, and nobody enrolls again.
extension Story {
  func addSecondTill() throws {
    let (tess, ana): (Cast.Person, Cast.Person) = (Cast.technician, Cast.cashier)
    try stage.administer(["site", "add", Cast.site, "--roaming"])
    try stage.administer(["roster", "add", tess.name, "--role", "technician"])
    try stage.administer(["roster", "add", ana.name, "--account", Cast.account])
    let (code, key): (String, String) = (try stage.joinCode(forDevices: 2), SiteKey().text.text)
    var joining = Join(joinCode: code)
    joining.siteKey = key
    try kiosk.call(joining)
    let consent = GiveConsent(name: ana.name, consentVersion: try kiosk.call(GetConsentText()).version)
    try check(kiosk.call(consent, pin: ana.pin).roams == true, "the cashier to roam")
    try tell(
      "roaming",
      "The till joins the site \(Cast.site) with the site's key. \(ana.name) agrees that her fingers and PIN roam."
    )

    let second = Kiosk(stage: stage, socket: try stage.startSecondAgent())
    defer { stage.stopSecondAgent() }
    var setup = Setup(name: tess.name, newPin: tess.pin, joinCode: code)
    setup.siteKey = key
    // Her record may still be on its way to the backend, so the new till can get it during its setup or after.
    _ = try second.watch(for: .enrollmentChanged) { try second.call(setup) }
    let proof: Proved = try second.call(Unlock(), finger: Cast.firstFinger)
    try check(proof.operator == ana.name, "the cashier's finger to unlock the second till")
    try tell(
      "second_till",
      "A second till joins the site. \(ana.name) never enrolled there, and her finger unlocks it.")

    let sale = Approve(id: "demo-second", amount: "1.00", currency: Cast.currency, payee: Cast.payee)
    let approval: Approval = try second.call(sale, finger: Cast.firstFinger)
    try check(approval.outcome == .approved, "a payment with no sign-in")
    try tell("paid_without_sign_in", "One more touch approves a payment there, with no password.")
  }
}
