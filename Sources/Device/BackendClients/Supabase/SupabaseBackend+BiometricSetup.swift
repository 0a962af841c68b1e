import Configuration
import Cryptography
import HTTP
import ThumblatchModel

/// What the function auth-biometric-setup is told.
public struct FingerReport: Sendable {
  public static let type: String = "fingerprint"

  public let isEnabled: Bool
  public let deviceID: String
  let deviceName: String
  let deviceKey: PublicKey

  public init(isEnabled: Bool, deviceID: String, deviceName: String, deviceKey: PublicKey) {
    (self.isEnabled, self.deviceID, self.deviceName, self.deviceKey) = (
      isEnabled, deviceID, deviceName, deviceKey
    )
  }
}

/// What that function has on record. The texts are fit to show.
public struct FingerRecord: Sendable {
  public let isEnabled: Bool
  public let type: String?
  public let deviceID: String?
  /// Unix seconds.
  public let enabledAt: Int64?
}

extension SupabaseBackend {
  /// The function's contract has the first four members, and its published code asks for the others.
  private struct Report: Encodable {
    let enabled: Bool
    let biometricType: String
    let deviceId: String
    let deviceType: String
    let deviceName: String
    let platform: String
    let publicKey: String
  }

  private struct Record: Decodable {
    let biometricEnabled: Bool
    let biometricType: Lenient<String>?
    let deviceId: Lenient<String>?
    /// Unix milliseconds.
    let enabledAt: Lenient<Int64>?
  }

  public func send(_ report: FingerReport, access: Secret) async throws {
    let type: String = connection.settings.deviceType ?? "linux"
    let members = Report(
      enabled: report.isEnabled, biometricType: FingerReport.type, deviceId: report.deviceID,
      deviceType: type,
      deviceName: report.deviceName, platform: type, publicKey: report.deviceKey.pem)
    let body = Secret(try JSON.encode(members, keys: .snakeCase))
    let answer: Answer = try await send(
      connection.request(.post(body), .biometricSetup, access: access), access: access)
    guard answer.isOK else { throw answer.failure }
  }

  public func fingerRecord(access: Secret) async throws -> FingerRecord {
    func shown(_ text: Lenient<String>?) -> String? {
      try? text?.value?.checked(as: "text", limit: Limits.nameCharacters)
    }
    let record: Record = try await send(
      connection.request(.get, .biometricSetup, access: access), access: access
    ).result()
    let year10000: Int64 = 253_402_300_800
    return FingerRecord(
      isEnabled: record.biometricEnabled, type: shown(record.biometricType), deviceID: shown(record.deviceId),
      enabledAt: record.enabledAt?.value.flatMap { (1..<year10000).contains($0 / 1000) ? $0 / 1000 : nil })
  }
}
