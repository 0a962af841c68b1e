import Cryptography
import EventLoop
import FoundationEssentials
import Gatekeeper
import ThumblatchAPI
import ThumblatchModel
import Vault

extension Agent {
  func createKey(_ request: CreateKey, _ call: Call) async throws -> ItemInfo {
    let (key, policy) = try place(.key, request, call)
    let grant: Grant = try await runner.authorize(.manage(key, policy), for: call)
    return ItemInfo(try await vault.createKey(grant, traits: Traits(use: request.use ?? .sign)))
  }

  func publicKey(_ request: GetPublicKey, _ call: Call) throws -> Released {
    Released(data: Data(try find(.key, request, call).item.current().publicKey?.pem.utf8 ?? "".utf8))
  }

  func sign(_ request: Sign, _ call: Call) async throws -> Released {
    let digest: Bytes = sha256(try request.data.checked(as: "data to sign"))
    let (key, item) = try find(.key, request, call)
    try item.checkUse(.sign)
    let purpose: String = try request.reason.map(Self.reason) ?? "Sign with the key \(key.name.quoted)"
    ServiceActor.spawn { [vault] in await vault.prepare(key) }
    let grant: Grant = try await authorizeUse(of: key, item, digest: digest, purpose: purpose, for: call)
    let terms: Terms = grant.terms
    return try released(await vault.sign(grant), under: terms)
  }

  func verifySignature(_ request: VerifySignature, _ call: Call) throws -> Verified {
    let data: Bytes = try request.data.checked(as: "signed data")
    guard
      try find(.key, request, call).item.current().publicKey?.verifies(Bytes(request.signature), of: data)
        == true
    else {
      throw ThumblatchError(.badSignature, "The signature was not made over this data with this key.")
    }
    return Verified(valid: true)
  }

  func keyInfo(_ request: GetKeyInfo, _ call: Call) throws -> ItemInfo {
    ItemInfo(try find(.key, request, call).item)
  }

  func listKeys(_ request: ListKeys, _ call: Call) throws -> KeyList {
    KeyList(keys: try list(.key, owner: request.owner, forUser: request.forUser, call))
  }

  func deleteKey(_ request: DeleteKey, _ call: Call) async throws -> Done {
    try await delete(.key, request, call)
  }
}
