// The thumblatch-backend program.
