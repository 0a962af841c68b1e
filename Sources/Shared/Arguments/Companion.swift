import ThumblatchModel

/// A file that is installed beside a program. It is made from the same description as the help.
enum Companion: String, Keyword {
  case man, bash, zsh
}

extension Program {
  func text(of companion: Companion) -> String {
    switch companion {
    case .man: manualPage
    case .bash: bashCompletions
    case .zsh: zshCompletions
    }
  }
}
