import EventLoop

/// What the features above this one do in the course of a sign-in. The sign-in waits for each.
package struct SignInHooks {
  /// Gets the backend's name, before the operator is asked for their proof.
  package var willStoreLogin: @ServiceActor (String) async -> Void = { _ in }
  /// Called at the end of `Login`. It returns a warning for the caller, if it has one.
  package var signedIn: @ServiceActor (BackendAccount) async -> String? = { _ in nil }
  /// Called when `Register` has finished a sign-in to a `challenge` backend.
  package var keyRegistered: @ServiceActor (BackendAccount) async -> Void = { _ in }

  package init() {}
}
