"""What an app can write against ThumblatchClient, read from the compiler's symbol graphs."""

import json
import platform
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.programs import BIN, ROOT

SNAPSHOT = ROOT / "Tests" / "EndToEnd" / "client_api.json"
MODULES = ["ThumblatchClient", "ThumblatchAPI", "ThumblatchModel"]
TYPE_KINDS = ("struct", "class", "enum", "protocol")
# What the compiler adds by itself, what the conformances already say, and what only describes the socket.
IMPLIED = re.compile(
    r"SendableMetatype|Copyable|Escapable|init\(from decoder|func (encode|hash|parameters)\("
)


def symbol_graphs():
    if not (BIN / "Modules").is_dir():
        pytest.skip("needs the programs' build folder")
    with tempfile.TemporaryDirectory() as folder:
        for module in MODULES:
            subprocess.run(
                ["swift", "symbolgraph-extract", "-module-name", module, "-I", BIN / "Modules"]
                + ["-target", f"{platform.machine()}-unknown-linux-gnu", "-skip-synthesized-members"]
                + ["-output-dir", folder],
                check=True,
            )
        return [json.loads((Path(folder) / f"{module}.symbols.json").read_text()) for module in MODULES]


def declarations():
    """By type: the library's own, the methods, and all that those mention.

    Only the agent makes replies, so their initialisers are left out.
    """
    graphs = symbol_graphs()
    symbols = {one["identifier"]["precise"]: one for graph in graphs for one in graph["symbols"]}
    types = {id: ".".join(one["pathComponents"]) for id, one in symbols.items()}
    members = {id: [] for id in symbols}
    facts = {id: set() for id in symbols}
    for link in (link for graph in graphs for link in graph["relationships"] if link["source"] in symbols):
        source, target = link["source"], link["target"]
        if link["kind"] == "conformsTo":
            facts[source].add("is " + (types.get(target) or link["targetFallback"].rpartition(".")[2]))
        elif link["kind"] in ("memberOf", "requirementOf") and target in symbols:
            members[target].append(source)
            # An app may declare a newer agent's method itself.
            if link["kind"] == "requirementOf" and types[target] == "Method":
                facts[target].add("requires " + symbols[source]["pathComponents"][-1])

    def mentioned(id):
        found = (part.get("preciseIdentifier") for part in symbols[id]["declarationFragments"])
        return {other for other in found if other in symbols and kind(other) in TYPE_KINDS}

    def kind(id):
        return symbols[id]["kind"]["identifier"].removeprefix("swift.")

    own = {one["identifier"]["precise"] for one in graphs[0]["symbols"]}
    made = {id for id in symbols if kind(id) in TYPE_KINDS and (id in own or "is Method" in facts[id])}
    for member in [member for id in made for member in members[id] if kind(member) in ("init", "method")]:
        made |= mentioned(member)
    api, waiting = {}, list(made)
    while waiting:
        if types[id := waiting.pop()] in api:
            continue
        kept = [id, *(member for member in members[id] if id in made or kind(member) != "init")]
        lines = {spelled(symbols[one]) for one in kept} | facts[id]
        if id in own and kind(id) == "enum":
            cases = sorted(symbols[one]["pathComponents"][-1] for one in kept if kind(one) == "enum.case")
            lines.add("has only " + " ".join(cases))
        api[types[id]] = sorted(line for line in lines if not IMPLIED.search(line))
        waiting += [other for one in kept for other in mentioned(one)]
    return dict(sorted(api.items()))


def spelled(symbol):
    return "".join(part["spelling"] for part in symbol["declarationFragments"])


def signature(line):
    """Its text without the parameters, and each one's label and type, with whether it has a default."""
    start = line.find("(") + 1
    if not re.search(r"\b(init|func)\b", line[:start]):
        return line, []
    parameters, depth, begin = [], 0, start
    for at, character in list(enumerate(line.replace("->", "  ")))[start:]:
        if depth == 0 and character in ",)":
            if declared := line[begin:at].strip():
                names, _, rest = declared.partition(": ")
                parameters.append(((names.split()[0], rest.partition(" = ")[0]), " = " in rest))
            begin = at + 1
            if character == ")":
                return line[:start] + line[at:], parameters
        depth += (character in "([{<") - (character in ")]}>")
    raise ValueError(line)


def stands_in(new, old):
    """Whether all code that used `old` compiles against `new`."""
    new, old = (line.removesuffix(" { get set }") for line in (new, old))
    if constant := re.fullmatch(r"(.*)\blet (.*)|(.*)\bvar (.*) \{ get \}", old):
        before, after = (part for part in constant.groups() if part is not None)
        return new in (f"{before}let {after}", f"{before}var {after}", f"{before}var {after} {{ get }}")
    (new_frame, offered), (old_frame, used) = signature(new), signature(old)
    for parameter, has_default in offered:
        if used and used[0][0] == parameter:
            if used.pop(0)[1] and not has_default:
                return False
        elif not has_default:
            return False
    return new_frame == old_frame and not used


def breaking_changes(old, new):
    changes = []
    for name, lines in old.items():
        now = new.get(name, [])
        changes += [f"{name} lost: {line}" for line in lines if not any(stands_in(n, line) for n in now)]
        changes += [
            f"{name} now {line}" for line in now if line.startswith("requires ") and line not in lines
        ]
    return changes
