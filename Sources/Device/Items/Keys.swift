import Cryptography
import EventLoop
import FoundationEssentials
import Gatekeeper
import Prompting
import ThumblatchAPI
import ThumblatchModel
import Vault

/// A key's life: making, showing, rotating and deleting it.
@ServiceActor
struct Keys {
  let vault: ItemStore
  let runner: GateRunner
  let items: ItemAccess
  let schedule: Schedule

  var routes: [APIRoute] {
    [
      APIRoute(createKey), APIRoute(publicKey), APIRoute(keyInfo), APIRoute(listKeys), APIRoute(rotateKey),
      APIRoute(retireKey), APIRoute(setCertificate), APIRoute(deleteKey),
    ]
  }

  func createKey(_ request: CreateKey, _ call: Call) async throws -> ItemInfo {
    var traits: Traits = try request.traits()
    traits.use = request.use ?? .sign
    traits.rotateEvery = try request.rotateEvery.map { try $0.wholeSeconds(as: "time between rotations") }
    let policy: Policy = try request.policy()
    let key: ItemKey = try items.destination(.key, request, owner: policy.owner, call)
    try items.checkOpenable(key, policy)
    return ItemInfo(
      try await vault.createKey(runner.authorize(.manage(key, policy), for: call), traits: traits))
  }

  func publicKey(_ request: GetPublicKey, _ call: Call) throws -> Released {
    let item: Item = try items.find(.key, request, call).item
    let version: Item.Version = try request.version.map(item.version) ?? item.current()
    return Released(
      data: Data(version.publicKey?.encoded(as: request.format ?? .pem) ?? []), version: version.number)
  }

  func keyInfo(_ request: GetKeyInfo, _ call: Call) throws -> ItemInfo {
    ItemInfo(try items.find(.key, request, call).item)
  }

  func listKeys(_ request: ListKeys, _ call: Call) throws -> KeyList {
    KeyList(keys: try items.list(.key, owner: request.owner, forUser: request.forUser, call))
  }

  func rotateKey(_ request: RotateKey, _ call: Call) async throws -> ItemInfo {
    let expiry: Expiry? = try request.expires.map(Expiry.init(parsing:))
    let (key, item) = try items.find(.key, request, call)
    let rotated: Item = try await vault.renew(
      runner.authorize(.manage(key, item.policy), for: call), expiry: expiry)
    schedule.tell(.rotated, about: key)
    return ItemInfo(rotated)
  }

  func retireKey(_ request: RetireKey, _ call: Call) async throws -> ItemInfo {
    let (key, item) = try items.find(.key, request, call)
    return ItemInfo(
      try await vault.retire(runner.authorize(.manage(key, item.policy), for: call), version: request.version)
    )
  }

  func setCertificate(_ request: SetCertificate, _ call: Call) async throws -> ItemInfo {
    let file: Bytes = try request.certificate.checked(as: "certificate")
    let chain: [Certificate]
    do {
      chain = try Certificate.chain(parsing: file)
    } catch {
      throw ThumblatchError(.invalidRequest, "The certificate \(error).")
    }
    let (key, item) = try items.find(.key, request, call)
    return ItemInfo(
      try await vault.setCertificate(runner.authorize(.manage(key, item.policy), for: call), from: chain))
  }

  func deleteKey(_ request: DeleteKey, _ call: Call) async throws -> Done {
    try await items.delete(.key, request, call)
  }
}

extension PublicKey {
  fileprivate func encoded(as format: PublicKeyFormat) -> Bytes {
    switch format {
    case .pem: Bytes(pem.utf8)
    case .der: der
    case .x963: x963
    case .jwk: Bytes("\(jwk)\n".utf8)
    case .cose: cose
    case .ssh: Bytes("\(ssh)\n".utf8)
    }
  }
}
