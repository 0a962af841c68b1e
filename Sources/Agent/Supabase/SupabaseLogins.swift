import Backends
import Gatekeeper
import ThumblatchAPI
import VarlinkServer

extension Agent {
  var supabaseRoutes: [Route<Caller>] { [] }

  func login(_ request: Login, _ account: BackendAccount, with backend: SupabaseBackend, _ call: Call)
    async throws -> Account
  { throw SupabaseBackend.unsupported }
}
