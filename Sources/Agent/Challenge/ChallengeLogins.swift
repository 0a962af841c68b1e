import Backends
import Gatekeeper
import ThumblatchAPI
import VarlinkServer

extension Agent {
  var confirmationRoutes: [Route<Caller>] { [] }

  func register(_ account: BackendAccount, with backend: ChallengeBackend, _ call: Call) async throws
    -> Account
  { throw ChallengeBackend.unsupported }

  func login(_ request: Login, _ account: BackendAccount, with backend: ChallengeBackend, _ call: Call)
    async throws -> Account
  { throw ChallengeBackend.unsupported }
}
