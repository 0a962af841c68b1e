import Arguments
import Fleet
import Glibc
import ThumblatchModel

let defaultAddress: String = "127.0.0.1:8080"
let defaultAccessTokenLifetime: String = "15m"

func serve(_ values: Values, _ output: Output) throws {
  let lifetime: String = values["access-token-lifetime"] ?? defaultAccessTokenLifetime
  let settings = try ServerSettings(
    listen: values["listen"] ?? defaultAddress, rpID: values.required("rp-id"), origin: values["origin"],
    accessTokenLifetime: Duration(parsing: lifetime, as: "access token lifetime"))

  // Blocked before any thread starts, so that every thread inherits it and only `sigwait` sees them.
  var stopSignals = sigset_t()
  sigemptyset(&stopSignals)
  sigaddset(&stopSignals, SIGTERM)
  sigaddset(&stopSignals, SIGINT)
  pthread_sigmask(SIG_BLOCK, &stopSignals, nil)

  let server = try FleetServer(
    books: Books(path: values.required("database"), create: true), settings: settings)
  defer { server.stop() }
  try output.result(["url": server.url], text: "listening on \(server.url)")
  var received: Int32 = 0
  sigwait(&stopSignals, &received)
}
