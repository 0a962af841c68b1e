import Arguments
import BackendServer
import BackendWire
import ThumblatchModel

func listDevices(_ values: Values, _ output: Output) throws {
  let database: BackendDatabase = try values.database()
  let only: SiteRecord? = try values.site(in: database)
  let entries: [DeviceEntry] = try DeviceAdministration(database).devices()
    .filter { only == nil || $0.site?.id == only?.id }.map(DeviceEntry.init)
  try output.list(
    entries, of: "devices", headings: ["ID", "NAME", "SITE", "STATE", "LAST SEEN", "PUSH", "PENDING ORDERS"]
  ) {
    [
      $0.id, $0.name ?? "-", $0.site ?? "-", $0.state, $0.lastSeen, $0.push ? "yes" : "no",
      String($0.pendingOrders),
    ]
  }
}

func lockDevice(_ values: Values, _ output: Output) throws {
  let order: OrderRecord = try DeviceAdministration(values.database()).lock(device: values.required("DEVICE"))
  try output.result(Issued([order]), text: "The device will lock when it next fetches its orders.")
}

func revokeDevice(_ values: Values, _ output: Output) throws {
  let revocation: DeviceAdministration.Revocation = try DeviceAdministration(values.database()).revoke(
    device: values.required("DEVICE"))
  guard case .done(let order) = revocation else { return try reportUnknown("device", to: output) }
  try output.result(
    Issued(order.map { [$0] } ?? []),
    text:
      "The device's logins and keys are revoked, and its join code admits no more devices. It will stop when it next fetches its orders."
  )
}

func signOut(_ values: Values, _ output: Output) throws {
  let (logins, orders): (Int, [OrderRecord]) = try DeviceAdministration(values.database()).signOut(
    values.required("USER"), on: values["device"])
  try output.result(
    Issued(orders, logins: logins),
    text: "Ended \(counted(logins, "login")), and left \(counted(orders.count, "order")) for devices.")
}

func listOrders(_ values: Values, _ output: Output) throws {
  let entries: [OrderEntry] = try DeviceAdministration(values.database()).orders(of: values["DEVICE"]).map(
    OrderEntry.init)
  try output.list(entries, of: "orders", headings: ["TIME", "DEVICE", "ORDER", "USER", "STATE"]) {
    [$0.issued ?? "-", $0.device, $0.type, $0.user ?? "-", $0.state.rawValue]
  }
}

func listKeys(_ values: Values, _ output: Output) throws {
  let entries: [KeyEntry] = try DeviceAdministration(values.database()).keys(of: values["USER"]).map(
    KeyEntry.init)
  try output.list(entries, of: "keys", headings: ["ID", "USER", "DIALECT", "NAME", "DEVICE", "STATE"]) {
    [
      $0.id, $0.user, $0.dialect.rawValue, $0.name ?? "-", $0.device ?? "-",
      $0.revoked == nil ? "active" : "revoked",
    ]
  }
}

func revokeKey(_ values: Values, _ output: Output) throws {
  let revocation: DeviceAdministration.Revocation = try DeviceAdministration(values.database()).revoke(
    key: values.required("KEY"))
  guard case .done(let order) = revocation else { return try reportUnknown("key", to: output) }
  let sequel: String =
    order == nil
    ? "Its device is not registered, and gets no order."
    : "Its device will destroy it when it next fetches its orders."
  try output.result(Issued(order.map { [$0] } ?? []), text: "The key is revoked. \(sequel)")
}

private func reportUnknown(_ kind: String, to output: Output) throws {
  var issued = Issued([])
  issued.unknown = true
  try output.result(
    issued,
    text: "No \(kind) has this id now. If one comes back with it, as after a restore, it is revoked. "
      + "If you meant one in \"\(kind) list\", check the id: none of those was revoked.")
}

private struct Issued: Encodable {
  let orders: [OrderEntry]
  let logins: Int?
  var unknown: Bool?

  init(_ orders: [OrderRecord], logins: Int? = nil) {
    self.orders = orders.map(OrderEntry.init)
    self.logins = logins
  }
}

private struct DeviceEntry: Encodable {
  struct Clone: Encodable {
    let firstSeen: String
    let lastSeen: String
  }

  let id: String
  let name: String?
  let site: String?
  let publicKey: String
  let registered: String
  let lastSeen: String
  let revoked: String?
  let push: Bool
  let pendingOrders: Int
  let clones: [Clone]

  var state: String { revoked != nil ? "revoked" : clones.isEmpty ? "active" : "cloned" }

  init(_ device: DeviceRecord, site: SiteRecord?, pendingOrders: Int, clones: [DeviceBranch]) {
    self.site = site?.name
    self.clones = clones.map { Clone(firstSeen: $0.began.timestamp, lastSeen: $0.seen.timestamp) }
    id = device.id
    name = device.name
    publicKey = device.publicKey.pem
    registered = device.registered.timestamp
    lastSeen = device.lastSeen.timestamp
    revoked = device.revoked?.timestamp
    push = device.hasPush
    self.pendingOrders = pendingOrders
  }
}

private struct OrderEntry: Encodable {
  let id: String
  let device: String
  let type: String
  let user: String?
  let issued: String?
  let state: OrderRecord.State
  let acknowledged: String?

  init(_ record: OrderRecord) {
    id = record.order.id
    device = record.device
    type = record.order.type
    user = record.order.account
    issued = record.order.issuedAt
    state = record.state
    acknowledged = record.acknowledged?.timestamp
  }
}

private struct KeyEntry: Encodable {
  let id: String
  let user: String
  let dialect: KeyRecord.Dialect
  let name: String?
  let device: String?
  let publicKey: String
  let created: String
  let revoked: String?

  init(_ key: KeyRecord) {
    id = key.id
    user = key.accountName
    dialect = key.dialect
    name = key.name
    device = key.device
    publicKey = key.publicKey.pem
    created = key.created.timestamp
    revoked = key.revoked?.timestamp
  }
}
