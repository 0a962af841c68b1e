import EventLoop
import Gatekeeper
import Prompting
import ThumblatchAPI
import VarlinkServer

extension Agent {
  /// Every method of the API, in the order of its description.
  var routes: [Route<Caller>] {
    [
      Route(status), Route(watch), Route(lock), Route(activity), Route(background), Route(foreground),
      Route(setup), Route(reset), Route(doctor), withVault(recover), withVault(reseal), withVault(sealAudit),
      withVault(readAudit),
      Route(metrics), withVault(join),
      withVault(unlock), withVault(verify), withVault(answerPrompt), withVault(cancelPrompt),
      withVault(listOperators), withVault(addOperator), withVault(removeOperator), withVault(setPIN),
      withVault(setRole), withVault(renameOperator), withVault(unblockOperator), withVault(enroll),
      withVault(unenroll),
      withVault(pruneReader),
      withVault(putSecret), withVault(getSecret), withVault(listSecrets), withVault(renewSecret),
      withVault(deleteSecret),
      withVault(createKey), withVault(publicKey), withVault(sign), withVault(verifySignature),
      withVault(keyInfo), withVault(listKeys), withVault(deleteKey), withVault(rotateKey),
      withVault(retireKey), withVault(encrypt), withVault(decrypt),
      withVault(exportKey), withVault(exportSecret), withVault(importBackup),
      withVault(attestKey), withVault(attestationKey), withVault(activateCredential),
      withVault(login), withVault(register), withVault(logout), withVault(token), withVault(payments.approve),
      withVault(payments.authorize), withVault(paymentHistory.listPayments),
      withVault(paymentHistory.getPayment), withVault(paymentHistory.lookAlikes),
      withVault(paymentHistory.resolvePayment), withVault(listDevices), withVault(removeDevice),
    ] + checkRoutes + confirmationRoutes + oidcRoutes + supabaseRoutes + privacyRoutes
  }

  /// A method that answers with the vault's error while there is no open vault.
  func withVault<Request: Method>(
    _ handler: @escaping @ServiceActor (Request, Call) async throws -> Request.Reply
  ) -> Route<Caller> {
    Route { [self] (request: Request, call: Call) in
      _ = try call.options.promptTime()
      try await openCatalog()
      // For what the vault does not announce: a new entry in the audit log, or a date that was set.
      defer { changes.notify() }
      return try await handler(request, call)
    }
  }
}
