import ThumblatchModel

public struct FinishLogin: Method {
  public typealias Reply = Done
  public static let summary: String =
    "Hands a waiting Login the address to which the provider sent the browser back."
  public var url: String

  public init(url: String) {
    self.url = url
  }
}

public struct GetDpopProof: PromptingMethod {
  public typealias Reply = DpopProof
  public static let summary: String = "The headers for one request with a token that is bound by DPoP."
  /// The request's HTTP method.
  public var method: String
  public var url: String
  /// The last `DPoP-Nonce` header of the server that the request goes to.
  public var nonce: String?
  public var backend: String?
  /// Get a new access token even if the current one is valid.
  public var refresh: Bool?

  public init(method: String, url: String, nonce: String? = nil, backend: String? = nil, refresh: Bool? = nil)
  {
    self.method = method
    self.url = url
    self.nonce = nonce
    self.backend = backend
    self.refresh = refresh
  }
}

public struct DpopProof: Codable, Sendable {
  /// The value of the `Authorization` header.
  public var authorization: String
  /// The value of the `DPoP` header.
  public var dpop: String
  public var `operator`: String
  public var method: ProofMethod

  public init(authorization: String, dpop: String, operator: String, method: ProofMethod) {
    self.authorization = authorization
    self.dpop = dpop
    self.operator = `operator`
    self.method = method
  }
}
