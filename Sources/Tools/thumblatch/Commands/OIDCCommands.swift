import Arguments
import ThumblatchAPI
import ThumblatchModel

let oidcLoginOptions: [Option] = [
  .flag("browser", "oidc: use a browser on this device, and wait on loopback for its return."),
  .value(
    "redirect-uri", "URI",
    "oidc: where the browser returns. Without --browser, pass its return to finish-login."),
  .value("expect-account", "NAME", "oidc: refuse any other account. --pin-file needs it."),
]

let oidcCommands: [Subcommand] =
  [
    Subcommand(
      "finish-login", "Hand a waiting login the address to which the provider sent the browser back.",
      details:
        "The address comes on standard input, since it holds a code that other Unix users must not see.",
      example: "thumblatch finish-login < redirect.txt"
    ) { run in
      let address: Secret =
        try run.terminal.flatMap {
          StandardStreams.inputIsTerminal ? Secret(text: try $0.ask("The address: ")) : nil
        }
        ?? Input.secret(from: "-", as: "address")
      try run.output.result(
        run.call(FinishLogin(url: address.text)), saying: "The sign-in goes on where it was started.")
    },
    Subcommand(
      "dpop", "Print the two headers for one request with a token that is bound by DPoP.",
      example: "thumblatch dpop --method GET --url https://api.example.com/orders",
      options: [
        .value("method", "METHOD", "The request's method, such as GET.", required: true),
        .value("url", "URL", "The request's address.", required: true),
        .value("nonce", "NONCE", "The server's last DPoP-Nonce header."),
        .flag("refresh", "Get a new access token even if the current one is valid."), .backend,
      ] + .prompt
    ) { run in
      let proof: DpopProof = try run.prompt(
        GetDpopProof(
          method: run.values.required("method"), url: run.values.required("url"), nonce: run.values["nonce"],
          backend: run.values["backend"], refresh: run.flag("refresh")))
      try run.output.result(proof, lines: ["Authorization: \(proof.authorization)", "DPoP: \(proof.dpop)"])
    },
  ] + supabaseCommands

extension Invocation {
  func login(_ request: Login) throws -> Account {
    var request: Login = request
    (request.redirectUri, request.expectAccount) = (values["redirect-uri"], values["expect-account"])
    guard values.has("browser") else { return try prompt(request) }
    let listener = try RedirectListener(at: request.redirectUri, agent: socket)
    defer { listener.stop() }
    request.redirectUri = listener.uri
    return try prompt(request)
  }
}
