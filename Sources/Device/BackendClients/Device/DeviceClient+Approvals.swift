import BackendWire
import HTTP

extension DeviceClient {
  /// It may be repeated. The backend takes none of the tokens if it lacks one that comes before them.
  public func handIn(_ batch: DeviceAPI.ApprovalBatch) async throws -> DeviceAPI.ApprovalMark {
    try await askAsDevice(.post(.json(batch)), DeviceAPI.Path.approvals).success()
  }
}
