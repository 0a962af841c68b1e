import FoundationEssentials
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

extension ItemInfo {
  init(_ item: Item) {
    let policy: Policy = item.policy
    let state: ItemState =
      item.isDestroyed ? .enrollmentChanged : item.isExpired(at: WallClock.unixSeconds) ? .expired : .ready
    self.init(
      name: item.name, owner: policy.owner, proof: policy.proof, bind: policy.bind,
      reuse: policy.reuse.description,
      quorum: policy.quorum?.count, role: policy.quorum?.role, rateLimit: policy.rateLimit?.description,
      exportable: item.traits.isExportable, state: state, created: WallClock.timestamp(item.created),
      expires: item.expires.map(WallClock.timestamp))
    guard item.kind == .key else { return }
    (use, version, hardware) = (item.traits.use, item.versions.last?.number, item.versions.last?.inHardware)
    rotateEvery = item.traits.rotateEvery.map { Duration.seconds($0).spelled }
    nextRotation = state == .ready ? item.nextRotation.map(WallClock.timestamp) : nil
    certificate = item.certificate
    versions = item.versions.map {
      KeyVersion(
        version: $0.number, created: WallClock.timestamp($0.created), publicKey: $0.publicKey?.pem ?? "")
    }
  }
}
