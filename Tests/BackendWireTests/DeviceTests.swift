import BackendWire
import Testing
import ThumblatchModel

@Suite struct DeviceTests {
  @Test(arguments: [
    ("https://Pay.Example.com:8443/api/v1", "pay.example.com"), ("http://127.0.0.1:1/a", "127.0.0.1"),
    ("http://[::1]:8080/api/v1/auth", "::1"), ("no host", nil),
  ])
  func theAudienceIsTheBareHost(url: String, host: String?) { #expect(DeviceAPI.audience(of: url) == host) }

  @Test func aDeviceResumesAfterItsLastOrderAndOwnsUpToUnknownOnes() throws {
    let text = """
      {"orders":[{"id":"a","type":"lock"},{"id":"b","type":"dance","steps":3},
       {"id":"c","type":"sign_out","account":"Ana"},{"id":"d","type":"revoke_key"},{"id":"e","type":"revoke_device"}]}
      """
    let list: DeviceAPI.OrderList = try JSON.decode(from: Bytes(text.utf8))
    #expect(list.orders.map(\.action) == [.lock, nil, .signOut(account: "Ana"), nil, .revokeDevice])
    for (last, left) in [(nil, "abcde"), ("earlier", "abcde"), ("b", "cde"), ("e", "")] {
      #expect(list.orders(after: last).map(\.id).joined() == left)
    }
    #expect(list.acknowledgement == DeviceAPI.Acknowledgement(through: "e", unsupported: ["b", "d"]))
    #expect(DeviceAPI.OrderList(orders: []).acknowledgement == nil)
  }

  @Test func onlyAMessageLineHasAPayload() throws {
    func line(_ text: String) throws -> StreamLine { try JSON.decode(from: Bytes(text.utf8)) }
    let push = #"{"type":"orders"}"#
    #expect(
      try line(#"{"id":"1","event":"message","message":"{\"type\":\"orders\"}"}"#).payload?.kind == .orders)
    let encoded = #""encoding":"base64","message":"\#(Bytes(push.utf8).base64)""#
    #expect(try line(#"{"id":"1","event":"message",\#(encoded)}"#).payload?.kind == .orders)
    #expect(try line(#"{"id":"1","event":"poll_request",\#(encoded)}"#).payload == nil)
    #expect(try line(#"{"id":"1","event":"message","message":"hello"}"#).payload == nil)
  }
}
