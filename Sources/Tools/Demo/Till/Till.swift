import Bridge
import FoundationEssentials
import Posix
import ThumblatchAPI
import ThumblatchModel

/// The example till is ready at `url`.
public struct OpenTill: Encodable {
  private enum CodingKeys: CodingKey { case event, url, bridge, socket }

  private let event: String = "till"
  /// With the bridge's token in its fragment, which browsers do not send.
  fileprivate let url: String
  fileprivate let bridge: String
  fileprivate let socket: String
  fileprivate let folder: String

  fileprivate init(url: String, bridge: String, stage: Stage) {
    (self.url, self.bridge, socket, folder) = (url, bridge, stage.socket, stage.folder)
  }

  public var instructions: [String] {
    [
      "The till is at \(url)", "",
      "Cashier  \(Cast.cashier.name), PIN \(Cast.cashier.pin)",
      "Manager  \(Cast.manager.name), PIN \(Cast.manager.pin)", "",
      "The reader is simulated, and its fingers are buttons on the page. Ctrl-C ends the demo.",
    ]
  }

  /// Where there is a desktop. The address is on the screen in any case.
  public func openInBrowser() {
    let environment: [String: String] = ProcessInfo.processInfo.environment
    guard environment["DISPLAY"] != nil || environment["WAYLAND_DISPLAY"] != nil else { return }
    _ = try? Child(
      "/usr/bin/env", ["xdg-open", url], environment: environment.map { "\($0)=\($1)" },
      log: "\(folder)/browser.log", detached: true)
  }
}

/// Serves the till on an agent, a backend and a bridge of its own, until a signal stops it.
public func runTill(tell: (OpenTill) throws -> Void, finish: (DemoEnding) throws -> Void) throws {
  let stage = try Stage(detached: false)
  do {
    let kiosk = Kiosk(stage: stage)
    try stage.startAgent(backend: stage.startBackend(balance: "1000.00"), backgroundLimit: .seconds(60))
    try hireStaff(kiosk)
    let token = BridgeToken.random()
    let site = try TillSite()
    defer { site.stop() }
    let bridge: String = try stage.startBridge(
      origin: site.origin, tokenFile: stage.write("bridge.token", token.secret.text))
    site.open(bridge: bridge, token: token, stage: stage)
    try tell(
      OpenTill(url: "\(site.origin)/#thumblatch-token=\(token.secret.text)", bridge: bridge, stage: stage))
    try stage.signals.waitForStop()
  } catch {
    try stage.abandon(after: error)
  }
  try stage.clear()
  try finish(DemoEnding(keeping: nil))
}

/// Leaves the device locked, with a cashier and a manager who are enrolled and signed in to the shop's account.
private func hireStaff(_ kiosk: Kiosk) throws {
  let technician: Cast.Person = Cast.technician
  let staff: [(person: Cast.Person, role: Role, finger: String)] = [
    (Cast.cashier, .operator, Cast.firstFinger), (Cast.manager, .manager, Cast.managersFinger),
  ]
  try kiosk.call(Setup(name: technician.name, newPin: technician.pin))
  try kiosk.call(Unlock(name: technician.name), pin: technician.pin)
  for (person, role, finger) in staff {
    try kiosk.call(AddOperator(name: person.name, role: role, newPin: person.pin))
    try kiosk.call(Enroll(name: person.name, finger: .rightIndex, consent: true), finger: finger)
  }
  for (person, _, _) in staff {
    try kiosk.call(Unlock(name: person.name), pin: person.pin)
    try kiosk.call(Login(user: Cast.account, password: Cast.password), pin: person.pin)
  }
  try kiosk.call(Lock())
}
