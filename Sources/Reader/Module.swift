// The Reader module.
