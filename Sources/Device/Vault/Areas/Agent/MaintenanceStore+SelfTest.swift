import Cryptography
import Posix
import TPM
import ThumblatchModel

/// One step of the anchor's self-test.
public struct SelfTestStep: Sendable {
  public let name: String
  public let time: Duration
  public let outcome: Result<String, ThumblatchError>
}

/// What `doctor` should know of a TPM anchor.
public struct TPMHealth: Sendable {
  public let sealedPCRs: [Int]
  /// Nothing was measured into these, so sealing to them binds nothing.
  public let emptyPCRs: [Int]
  public let attestationKey: PublicKey
  public let isInLockout: Bool
}

extension MaintenanceStore {
  /// Takes two throwaway keys through their whole life on the real anchor, up to the first step that fails.
  /// It writes nothing but a slot that has lost the vault key, so it also runs on a full disk.
  public func selfTest() -> [SelfTestStep] {
    var steps: [SelfTestStep] = []
    func step(_ name: String, _ body: (Store) throws -> String?) {
      if case .failure = steps.last?.outcome { return }
      let start: Instant = .now
      let wrong = ThumblatchError(.vaultUnavailable, "The anchor gave a wrong result.")
      let outcome: Result<String, ThumblatchError>
      do throws(ThumblatchError) {
        outcome = try vault.withStore(body).map(Result.success) ?? .failure(wrong)
      } catch {
        outcome = .failure(error)
      }
      steps.append(SelfTestStep(name: name, time: .now - start, outcome: outcome))
    }
    let (message, password) = (randomBytes(32), Secret.random())
    var stored: [KeyUse: StoredKey] = [:]
    var loaded: [KeyUse: any LoadedKey] = [:]
    var (exported, sealed, signature): ([KeyUse: PublicKey], Bytes, Bytes) = ([:], [], [])
    vault.loadedKey = nil
    step("detect") { try $0.describeAnchor() }
    step("create") { store in
      for use in KeyUse.allCases { stored[use] = try store.anchor.createKey(for: use, password: password) }
      return "two P-256 keys"
    }
    step("look up") { store in
      loaded = try stored.mapValues { try store.anchor.loadKey($0.blob, password: password) }
      return "both loaded from their stored form"
    }
    step("export") { _ in
      exported = try stored.mapValues { try PublicKey(parsing: Array($0.publicKey.pem.utf8)) }
      return exported == stored.mapValues(\.publicKey) ? "the public keys as PEM" : nil
    }
    step("encrypt") { _ in
      sealed = try exported[.decrypt].map { try ECIES.encrypt(message, to: $0, variableIV: true) } ?? []
      return "ECIES"
    }
    step("decrypt") { _ in
      guard let parsed = ECIES.Message(parsing: sealed),
        let secret = try loaded[.decrypt]?.sharedSecret(with: parsed.ephemeral)
      else { return nil }
      return parsed.open(sharedSecret: secret, variableIV: true) == message ? "the same bytes came back" : nil
    }
    step("sign") { _ in
      signature = try loaded[.sign]?.sign(digest: sha256(message)) ?? []
      return "ECDSA"
    }
    step("verify") { _ in
      guard let key = exported[.sign] else { return nil }
      return key.verifies(signature, of: message) && !key.verifies(signature, of: sealed)
        ? "good for its message and no other" : nil
    }
    step("delete") { store in
      // A key is deleted by forgetting its password, so this shows that the blob alone is useless.
      loaded = [:]
      let revived: Bytes? = try? store.anchor.loadKey(stored[.sign]?.blob ?? [], password: .random()).sign(
        digest: sha256(message))
      return revived == nil ? "unusable without its password" : nil
    }
    return steps
  }

  /// What to say of other vaults' slots in the TPM. It needs no vault, and throws if the TPM cannot be asked.
  public func straySlots() throws(ThumblatchError) -> String? {
    do { return try vault.folder.straySlots() } catch { throw ThumblatchError(fromStorage: error) }
  }

  public var setupNeedsTPM: Bool { (try? vault.folder.takesFileAnchor()) != true }

  /// Nil with the file anchor.
  public func tpmHealth() throws(ThumblatchError) -> TPMHealth? {
    try vault.withStore { store in
      guard let anchor = store.anchor as? TPMAnchor else { return nil }
      let pcrs: [Int] = try anchor.sealedPCRs
      let chip: TPM.Information = try anchor.tpm.information()
      return try TPMHealth(
        sealedPCRs: pcrs, emptyPCRs: pcrs.filter { try anchor.tpm.value(ofPCR: $0).allSatisfy { $0 == 0 } },
        attestationKey: PublicKey(fromTPM: anchor.attestationKey().key.point),
        isInLockout: chip.lockoutCounter >= max(chip.lockoutLimit, 1))
    }
  }
}

extension Store {
  fileprivate func describeAnchor() throws -> String {
    let repair: String = try repairLostSlots() ? "; a slot had lost the vault key, and was written again" : ""
    guard let chip = try (anchor as? TPMAnchor)?.tpm.information() else { return "the file anchor" + repair }
    return "a TPM 2.0 by \(chip.manufacturer.printable), firmware \(chip.firmwareVersion)" + repair
  }
}
