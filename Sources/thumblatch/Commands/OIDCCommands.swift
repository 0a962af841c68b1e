import Arguments
import ThumblatchAPI

let oidcLoginOptions: [Option] = []

let oidcCommands: [Subcommand] = []

extension Invocation {
  func login(_ request: Login) throws -> Account { try prompt(request) }
}
