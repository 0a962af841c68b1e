import Arguments
import Fleet
import Posix
import ThumblatchModel

let defaultAddress: String = "127.0.0.1:8080"
let defaultAccessTokenLifetime: String = "15m"

func serve(_ values: Values, _ output: Output) throws {
  let lifetime: String = values["access-token-lifetime"] ?? defaultAccessTokenLifetime
  let settings = try ServerSettings(
    listen: values["listen"] ?? defaultAddress, rpID: values.required("rp-id"), origin: values["origin"],
    accessTokenLifetime: Duration(parsing: lifetime, as: "access token lifetime"))

  let signals = StopSignals()
  let server = try FleetServer(
    books: Books(path: values.required("database"), create: true), settings: settings)
  defer { server.stop() }
  try output.result(["url": server.url], text: "listening on \(server.url)")
  signals.wait()
}
