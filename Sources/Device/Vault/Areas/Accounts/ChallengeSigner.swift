import Gatekeeper
import ThumblatchModel

/// Answers the challenges of a `challenge` backend, for a sign-in or a confirmation.
public final class ChallengeSigner: VaultArea {
  /// Signs the challenge in the grant with a challenge key.
  public func answer(_ grant: consuming Grant) throws(ThumblatchError) -> Bytes {
    let terms: Terms = try vault.accept(grant)
    guard case .answer(let key, _, let digest) = terms.deed, key.kind == .challengeKey, digest.count == 32
    else { throw .wrongGrant }
    return try vault.commit { draft, store in
      guard let version = draft[key]?.versions.last else { throw key.notRegistered }
      draft.note(.sign, under: terms) { $0.detail = digest.hex }
      return try vault.load(version, of: key, in: store).sign(digest: digest)
    }
  }
}
