import BackendWire
import Cryptography
import HTTPServer
import ThumblatchModel

/// Collecting devices' approvals of actions, and publishing the keys that check them.
enum ActionApprovals {
  /// A revoked device and a clone may hand in theirs too, which are marked as such, but cannot change the key.
  static func take(_ call: Call) throws -> @Sendable (DeviceRecord, Store) throws -> Response {
    let batch: DeviceAPI.ApprovalBatch = try call.body()
    guard let publicKey = PublicKey(x963: batch.publicKey.x963), let after = Int64(batch.after) else {
      throw Refusal(.invalidRequest, "\"publicKey\" must be a point on P-256, and \"after\" a counter.")
    }
    return { device, store in
      let key = TokenKey(device: device.id, publicKey: publicKey)
      let tokens: [(token: ApprovalToken, counter: Int64)] = try batch.tokens.map {
        try verified($0, by: key)
      }
      if device.revoked == nil, !device.callerIsClone, try store.approvals.key(of: device.id)?.id != key.id {
        try store.approvals.save(key)
      }
      let last: Int64 = try store.approvals.mark(of: device)?.counter ?? 0
      // Otherwise some that come before these may be missing, as after a restore, and the answer says where to go on.
      if after == 0 || after == last, let highest = tokens.max(by: { $0.counter < $1.counter }) {
        for (token, counter) in tokens
        where try store.approvals.add(token, counter: counter, by: key, from: device, at: call.now) {
          try store.feed.add(.approval, about: token.hash)
        }
        try store.approvals.setMark(counter: highest.counter, hash: highest.token.hash, of: device)
      }
      return try .ok("Saved.", mark(of: device, in: store))
    }
  }

  static func mark(of device: DeviceRecord, in store: Store) throws -> DeviceAPI.ApprovalMark {
    let last: (counter: Int64, hash: String)? = try store.approvals.mark(of: device)
    return try DeviceAPI.ApprovalMark(
      key: store.approvals.key(of: device.id)?.id, counter: last?.counter ?? 0, hash: last?.hash)
  }

  static func keys(_ call: Call, in database: BackendDatabase) throws -> Response {
    let keys: [TokenKey] = try database.snapshot {
      try $0.approvals.publishedKeys(of: call.request.query["device"])
    }
    return Response(status: 200, json: try JSON.encode(["keys": keys]))
  }

  private static func verified(_ text: String, by key: TokenKey) throws -> (ApprovalToken, Int64) {
    do {
      let token = try ApprovalToken(verifying: text, by: key)
      guard let counter = Int64(token.claims.counter), counter > 0 else {
        throw Refusal(.invalidRequest, "A token's counter is not a whole number above 0.")
      }
      return (token, counter)
    } catch let error as ThumblatchError {
      throw Refusal(error.code == .badSignature ? .verificationFailed : .invalidRequest, error.message)
    }
  }
}
