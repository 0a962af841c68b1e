// Tests of Gatekeeper.
