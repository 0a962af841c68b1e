// The Gatekeeper module.
