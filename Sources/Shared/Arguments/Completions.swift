extension Program {
  /// What may come after some words of a command's name.
  private struct Choices {
    let typed: String
    let words: [(name: String, help: String)]
    let options: [Option]
  }

  /// Both scripts follow the command's name word by word, so options may stand anywhere.
  var bashCompletions: String {
    let cases: [String] = choices(after: []).map { choice in
      let (words, options) = (choice.words.map(\.name), choice.options.map { "--\($0.name)" })
      return "    '\(choice.typed)') next='\(words.joined(separator: " "))' "
        + "options='\(options.joined(separator: " "))' ;;"
    }
    return """
      # Completions of \(name) for bash.
      \(function)_choices() {
        case $1 in
      \(cases.joined(separator: "\n"))
        esac
      }

      \(function)() {
        local typed='' next options word previous='' current=${COMP_WORDS[COMP_CWORD]}
        local valued=' \(optionsWithValues) = '
        \(function)_choices ''
        for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
          if [[ $valued != *" $previous "* && " $next " == *" $word "* ]]; then
            typed=${typed:+$typed }$word
            \(function)_choices "$typed"
          fi
          previous=$word
        done
        COMPREPLY=()
        [[ $valued != *" $previous "* ]] || return 0
        [[ $current != -* ]] || next=$options
        mapfile -t COMPREPLY < <(compgen -W "$next" -- "$current")
      }
      complete -o default -F \(function) \(name)

      """
  }

  var zshCompletions: String {
    func list(_ entries: [(name: String, help: String)]) -> String {
      entries.map { "'\($0.name):\($0.help.replacing("'", with: "'\\''"))'" }.joined(separator: " ")
    }
    let cases: [String] = choices(after: []).map { choice in
      "    '\(choice.typed)') next=(\(list(choice.words))) "
        + "flags=(\(list(choice.options.map { ("--\($0.name)", $0.help) }))) ;;"
    }
    return """
      #compdef \(name)
      \(function)_choices() {
        case $1 in
      \(cases.joined(separator: "\n"))
        esac
      }

      local typed='' word previous='' valued=' \(optionsWithValues) '
      local -a next flags
      \(function)_choices ''
      for word in "${(@)words[2,CURRENT-1]}"; do
        if [[ $valued != *" $previous "* && -n ${next[(r)${(b)word}:*]} ]]; then
          typed=${typed:+$typed }$word
          \(function)_choices "$typed"
        fi
        previous=$word
      done
      if [[ $valued == *" $previous "* ]] || compset -P '--*='; then
        _files
      elif [[ $PREFIX == -* ]]; then
        _describe option flags
      else
        _describe command next || _files
      fi

      """
  }

  private var function: String { "_" + name.replacing("-", with: "_") }

  private var optionsWithValues: String {
    let all: [Option] = options(after: []) + commands.flatMap(\.options)
    return Set(all.filter { $0.placeholder != nil }.map { "--\($0.name)" }).sorted().joined(separator: " ")
  }

  private func choices(after typed: [String]) -> [Choices] {
    let next: [String] = words(after: typed)
    let own = Choices(
      typed: typed.joined(separator: " "),
      words: next.map { word in
        (
          word,
          command(named: typed + [word])?.summary ?? words(after: typed + [word]).joined(separator: ", ")
        )
      }, options: (command(named: typed)?.options ?? []) + options(after: typed))
    return [own] + next.flatMap { choices(after: typed + [$0]) }
  }
}
