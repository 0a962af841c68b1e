import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

extension Agent {
  func putSecret(_ request: PutSecret, _ call: Call) async throws -> ItemInfo {
    let value = Secret(try request.data.checked(as: "secret"))
    let (key, policy, traits) = try destination(of: request, call)
    return ItemInfo(
      try await vault.put(runner.authorize(.manage(key, policy), for: call), secret: value, traits: traits))
  }

  func getSecret(_ request: GetSecret, _ call: Call) async throws -> Released {
    let (key, item) = try find(.secret, request, call)
    let grant: Grant = try await authorize(
      .release, of: key, item, purpose: "Release the secret \(key.name.quoted)", for: call)
    let terms: Terms = grant.terms
    return try released(await vault.release(grant).bytes, under: terms)
  }

  func listSecrets(_ request: ListSecrets, _ call: Call) throws -> SecretList {
    SecretList(secrets: try list(.secret, owner: request.owner, forUser: request.forUser, call))
  }

  func deleteSecret(_ request: DeleteSecret, _ call: Call) async throws -> Done {
    try await delete(.secret, request, call)
  }

  /// A new value or expiry alone must not loosen the rules of the secret that it replaces.
  private func destination(of request: PutSecret, _ call: Call) throws -> (ItemKey, Policy, Traits) {
    if !request.statesPolicy, let (key, item) = try? find(.secret, request, call), !item.isDestroyed {
      var traits: Traits = item.traits
      traits.expiry = try request.traits().expiry ?? traits.expiry
      return (key, item.policy, traits)
    }
    let (policy, traits) = (try request.policy(), try request.traits())
    return (try destination(.secret, request, owner: policy.owner, call), policy, traits)
  }
}
