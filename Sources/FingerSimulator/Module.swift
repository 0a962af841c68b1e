// The FingerSimulator module.
