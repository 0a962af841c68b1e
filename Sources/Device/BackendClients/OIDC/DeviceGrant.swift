import BackendWire
import Configuration
import Cryptography
import HTTP
import ThumblatchModel

/// A device authorization (RFC 8628) that waits for the person. Its texts are fit to show.
public struct DeviceGrant: Sendable {
  private struct Reply: Decodable {
    let deviceCode: SecretText
    let userCode: String
    let verificationUri: String?
    /// Google's name for it.
    let verificationUrl: String?
    let verificationUriComplete: String?
    let expiresIn: StringOrNumber
    let interval: StringOrNumber?
  }

  public let userCode: String
  public let url: String
  /// `url` with the code in it.
  public let completeURL: String?
  public let lifetime: Duration
  /// How long to wait before the next poll.
  public private(set) var pause: Duration
  /// Why the last poll got no answer.
  public private(set) var fault: ThumblatchError?
  fileprivate let code: Secret
  fileprivate let verifier: Secret
  private var interval: Duration
  private var backoff: Backoff = Backoff(from: .seconds(2), to: .seconds(60))

  fileprivate init(_ answer: Answer, verifier: Secret) throws(ThumblatchError) {
    func span(_ seconds: StringOrNumber?) -> Duration? {
      seconds?.text.flatMap(Double.init).flatMap { $0 >= 0 ? .seconds(min($0, 86_400)) : nil }
    }
    let reply: Reply = try answer.result()
    (code, self.verifier) = (reply.deviceCode.secret, verifier)
    (url, completeURL) = (reply.verificationUri ?? reply.verificationUrl ?? "", reply.verificationUriComplete)
    guard let shown = try? reply.userCode.checked(as: "code", limit: Limits.nameCharacters),
      [url, completeURL ?? url].allSatisfy({ $0.isWebAddress && $0.utf8.count <= 2048 }),
      let lifetime = span(reply.expiresIn)
    else {
      throw ThumblatchError(
        .serverError, "The provider's code, its address or its lifetime is not fit to show.")
    }
    (userCode, self.lifetime) = (shown, lifetime)
    interval = max(span(reply.interval) ?? .seconds(5), .seconds(1))
    pause = interval
  }

  /// Takes the outcome of a poll. Nil means that there should be another.
  fileprivate mutating func take(_ exchange: OIDCBackend.Exchange) throws(ThumblatchError) -> SignIn? {
    switch exchange {
    case .signedIn(let signIn): return signIn
    case .unanswered(let error):
      (pause, fault) = (interval + backoff.next(retryAfter: error.retryAfter.map { .seconds($0) }), error)
    case .refused(let code, let error):
      switch code {
      case "authorization_pending": carryOn(slowerBy: .zero)
      case "slow_down": carryOn(slowerBy: .seconds(5))
      case let code? where ThumblatchError.denials.contains(code): throw .signInDenied
      case "expired_token": throw .signInExpired
      default: throw error
      }
    }
    return nil
  }

  private mutating func carryOn(slowerBy step: Duration) {
    interval += step
    (pause, fault) = (interval, nil)
    backoff.reset()
  }
}

extension OIDCBackend {
  public func startDeviceGrant(at provider: Provider) async throws -> DeviceGrant {
    // RFC 8628 has no PKCE, but a Keycloak client that requires it does so here too. Others ignore it.
    let verifier = Secret(text: randomBytes(32).base64URL)
    let answer: Answer = try await post(
      provider.authorizationFields(verifier: verifier), to: provider.endpoint(.deviceAuthorization),
      hiding: [])
    return try DeviceGrant(answer, verifier: verifier)
  }

  /// Nil while the person has not answered, or the provider is out of reach.
  public func poll(_ grant: inout DeviceGrant, at provider: Provider, signer: ProofSigner?) async throws
    -> SignIn?
  {
    let fields: [String: String?] = [
      "grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": grant.code.text,
      "code_verifier": grant.verifier.text,
    ]
    let outcome: Exchange = try await exchange(
      fields, hiding: grant.code, nonce: nil, at: provider, signer: signer)
    return try grant.take(outcome)
  }
}
