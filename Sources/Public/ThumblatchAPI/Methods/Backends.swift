import FoundationEssentials
import ThumblatchModel

public struct Login: PromptingMethod {
  public typealias Reply = Account
  public static let summary: String =
    "Signs in to a backend and registers the key that its dialect needs, on one proof."
  /// May be left out where only one is configured, or one is called `main`.
  public var backend: String?
  /// An email address or a phone number. Without one, a `challenge` backend signs in by finger alone.
  public var user: String?
  public var password: String?
  /// `challenge`: ask for a longer-lived login.
  public var remember: Bool?
  /// `oidc`: sign in through a browser that returns here, in place of the device grant.
  public var redirectUri: String?
  /// `oidc`: refuse a sign-in as anyone else.
  public var expectAccount: String?

  public init(
    backend: String? = nil, user: String? = nil, password: String? = nil, remember: Bool? = nil,
    redirectUri: String? = nil, expectAccount: String? = nil
  ) {
    self.backend = backend
    self.user = user
    self.password = password
    self.remember = remember
    self.redirectUri = redirectUri
    self.expectAccount = expectAccount
  }
}

public struct Register: PromptingMethod {
  public typealias Reply = Account
  public static let summary: String = "Registers a new key for the current login."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct Account: Codable, Sendable {
  public var backend: String
  public var user: String
  /// The backend knows a key of this operator. The `oidc` and `supabase` dialects have none.
  public var registered: Bool
  public var `operator`: String
  public var method: ProofMethod
  /// The backend's orders could not be fetched first, so an earlier one may still end this login.
  public var warning: String?

  public init(backend: String, user: String, registered: Bool, operator: String, method: ProofMethod) {
    self.backend = backend
    self.user = user
    self.registered = registered
    self.operator = `operator`
    self.method = method
  }
}

public struct Logout: Method {
  public typealias Reply = SignedOut
  public static let summary: String = "Destroys the operator's tokens for a backend, and tells the backend."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct SignedOut: Codable, Sendable {
  /// Why the backend could not be told. The device has forgotten the login all the same.
  public var warning: String?

  public init(warning: String? = nil) {
    self.warning = warning
  }
}

public struct GetToken: PromptingMethod {
  public typealias Reply = Token
  public static let summary: String = "A valid access token."
  public var backend: String?
  /// Get a new one even if the current one is valid.
  public var refresh: Bool?

  public init(backend: String? = nil, refresh: Bool? = nil) {
    self.backend = backend
    self.refresh = refresh
  }
}

public struct Token: Codable, Sendable {
  public var data: Data
  /// `Bearer`, `DPoP`, or `Cookie` for the cookie `accessToken`.
  public var tokenType: String
  /// Seconds, where the backend says.
  public var expiresIn: Int?
  public var `operator`: String
  public var method: ProofMethod
  /// The claims of an `oidc` login's ID token, as the text of a JSON object.
  public var claims: String?

  public init(
    data: Data, tokenType: String, expiresIn: Int? = nil, operator: String, method: ProofMethod,
    claims: String? = nil
  ) {
    self.claims = claims
    self.data = data
    self.tokenType = tokenType
    self.expiresIn = expiresIn
    self.operator = `operator`
    self.method = method
  }
}

public struct ListDevices: PromptingMethod {
  public typealias Reply = DeviceList
  public static let summary: String = "The keys that the backend holds for the operator's account."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct DeviceList: Codable, Sendable {
  public var devices: [DeviceInfo]

  public init(devices: [DeviceInfo]) {
    self.devices = devices
  }
}

public struct DeviceInfo: Codable, Sendable {
  public var id: String
  public var name: String?
  public var active: Bool
  public var created: String?
  /// It is this operator's key on this device.
  public var current: Bool

  public init(id: String, name: String? = nil, active: Bool, created: String? = nil, current: Bool) {
    self.id = id
    self.name = name
    self.active = active
    self.created = created
    self.current = current
  }
}

public struct RemoveDevice: PromptingMethod {
  public typealias Reply = Proved
  public static let summary: String = "Removes one of the account's keys from the backend, on a fresh proof."
  public var id: String
  public var backend: String?

  public init(id: String, backend: String? = nil) {
    self.id = id
    self.backend = backend
  }
}
