import ThumblatchAPI

/// All that passes the bridge. What the agent learns later stays closed until it is listed here.
enum Offer {
  static let methods: [any Method.Type] = [
    Status.self, Watch.self,
    Unlock.self, Lock.self, Verify.self, Activity.self, Background.self, Foreground.self,
    AnswerPrompt.self, CancelPrompt.self, ListOperators.self, SetPin.self, Enroll.self,
    GetConsentText.self, ListConsents.self, GiveConsent.self, WithdrawConsent.self, SetFingerUnlock.self,
    PutSecret.self, GetSecret.self, ListSecrets.self, RenewSecret.self, DeleteSecret.self,
    CreateKey.self, GetPublicKey.self, GetKeyInfo.self, ListKeys.self, RotateKey.self, RetireKey.self,
    DeleteKey.self, Sign.self, VerifySignature.self, Encrypt.self, Decrypt.self, AttestKey.self,
    Login.self, FinishLogin.self, Register.self, Logout.self, GetToken.self, GetDpopProof.self,
    ListDevices.self, RemoveDevice.self, GetBiometricSetup.self, ReportBiometricSetup.self,
    StartConfirmation.self, GetConfirmation.self, ListConfirmations.self, AcceptConfirmation.self,
    RejectConfirmation.self,
    Approve.self, Authorize.self, ListPayments.self, GetPayment.self, GetLookAlikes.self, ResolvePayment.self,
  ]

  static let events: [Event.Kind] = [
    .prompt, .touch, .retry, .miss, .accepted, .repeated, .stage, .fault, .reader, .signInCode, .signInPage,
    .watching, .promptEnded, .unlocked, .locked, .enrollmentChanged, .roster, .expiring, .expired,
    .rotationDue, .rotated, .confirmation, .securityAlert, .order, .paymentSettled,
  ]

  /// The agent takes these from no app.
  static let closedParameters: Set<String> = ["for_user", "reset"]
}
