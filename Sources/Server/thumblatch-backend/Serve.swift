import Arguments
import BackendServer
import BackendWire
import Posix
import ThumblatchModel

let defaultAddress: String = "127.0.0.1:8080"
let defaultAccessTokenLifetime: String = "15m"
let defaultKeepalive: String = "45s"
let defaultMostStreams: String = "10000"

func serve(_ values: Values, _ output: Output) throws {
  let lifetime: String = values["access-token-lifetime"] ?? defaultAccessTokenLifetime
  let push = try PushSettings(
    bases: values.all("push-base"),
    token: values["push-token-file"].map { try Input.secret(from: $0, as: "push token") },
    keepalive: Duration(parsing: values["keepalive"] ?? defaultKeepalive, as: "keepalive interval"),
    mostStreams: values["max-streams"] ?? defaultMostStreams)
  var settings = try ServerSettings(
    listen: values["listen"] ?? defaultAddress, rpID: values.required("rp-id"), origin: values["origin"],
    accessTokenLifetime: Duration(parsing: lifetime, as: "access token lifetime"),
    signedForm: values.keyword("signed-bytes") ?? .utf8, otherHosts: values.all("host"), push: push,
    rateLimit: RateLimit(perMinute: values["rate-limit"], header: values["client-address-header"]))
  settings.isJoinedOnly = values.has("joined-only")
  settings.managers = try values.managerRule()
  settings.auditRetention = try values["keep-audit"].map(AuditRetention.init(parsing:)) ?? .usual

  let signals = StopSignals()
  let server = try BackendServer(
    database: BackendDatabase(at: values.required("database"), create: true, isServer: true),
    settings: settings)
  defer { server.stop() }
  try output.result(["url": server.url], text: "listening on \(server.url)")
  signals.wait()
}
