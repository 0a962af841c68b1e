let confirmationCommands: [Subcommand] = []
