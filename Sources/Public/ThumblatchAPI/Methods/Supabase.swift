public struct GetBiometricSetup: PromptingMethod {
  public typealias Reply = BiometricSetup
  public static let summary: String =
    "What a supabase backend has on record about the operator's finger unlock."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct ReportBiometricSetup: PromptingMethod {
  public typealias Reply = BiometricSetup
  public static let summary: String =
    "Tells a supabase backend whether the operator has finger unlock, and returns what was told."
  public var backend: String?

  public init(backend: String? = nil) {
    self.backend = backend
  }
}

public struct BiometricSetup: Codable, Sendable {
  public var enabled: Bool
  public var biometricType: String?
  public var deviceId: String?
  public var isThisDevice: Bool
  /// RFC 3339.
  public var enabledAt: String?

  public init(
    enabled: Bool, biometricType: String? = nil, deviceId: String? = nil, isThisDevice: Bool,
    enabledAt: String? = nil
  ) {
    self.enabled = enabled
    self.biometricType = biometricType
    self.deviceId = deviceId
    self.isThisDevice = isThisDevice
    self.enabledAt = enabledAt
  }
}
