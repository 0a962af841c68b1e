import Backends
import Gatekeeper
import ThumblatchAPI
import VarlinkServer

extension Agent {
  var oidcRoutes: [Route<Caller>] { [] }

  func login(_ request: Login, _ account: BackendAccount, with backend: OIDCBackend, _ call: Call)
    async throws -> Account
  { throw OIDCBackend.unsupported }
}
