// The thumblatch program.
