// The BackendWire module.
