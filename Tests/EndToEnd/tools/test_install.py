"""scripts/install, and what it installs beside the programs."""

import json
import os
import re
import subprocess

import pytest

from support.programs import BIN, ROOT
from support.releases import command_lines

PROGRAMS = ["thumblatch", "thumblatchd", "thumblatch-backend"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def install(*arguments, cwd):
    return run(
        ROOT / "scripts" / "install", *arguments, cwd=cwd, env=os.environ | {"THUMBLATCH_BIN": str(BIN)}
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    done = install("--prefix", "here/", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "here"


def test_the_installed_programs_have_the_packages_version(prefix):
    version = re.search(r"\((.*?)\)", (ROOT / "debian" / "changelog").read_text())[1]
    for name in PROGRAMS:
        assert run(prefix / "bin" / name, "--version").stdout == f"{name} {version}\n"


def test_each_modules_registration_names_its_installed_file(prefix):
    for registration, module in {
        "share/pam-configs/thumblatch": "lib/security/pam_thumblatch.so",
        "share/p11-kit/modules/thumblatch.module": "lib/pkcs11/thumblatch-pkcs11.so",
    }.items():
        assert (prefix / registration).read_text().split()[-1] == str(prefix / module)
        assert (prefix / module).read_bytes().startswith(b"\x7fELF")


def test_a_bad_argument_installs_nothing(tmp_path):
    for arguments, cause in [
        (["--prefx", "a"], "Usage"),
        (["--prefix"], "Usage"),
        (["--prefix=a b"], "letters"),
    ]:
        done = install("--destdir", tmp_path, *arguments, cwd=tmp_path)
        assert done.returncode != 0 and cause in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["thumblatchd", "thumblatch-bridge", "thumblatch-backend"])
def test_each_unit_is_valid_and_rated_2_or_safer(prefix, name):
    unit = prefix / "lib" / "systemd" / "system" / f"{name}.service"
    assert f"ExecStart={prefix}/bin/" in unit.read_text()
    verified = run("systemd-analyze", "verify", "--man=no", unit)
    assert verified.returncode == 0 and "thumblatch" not in verified.stderr, verified.stderr
    rated = run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert rated.returncode == 0, rated.stdout


def test_the_bridge_runs_only_on_the_port_that_systemd_holds(prefix):
    units = prefix / "lib" / "systemd" / "system"
    assert "Requires=thumblatch-bridge.socket" in (units / "thumblatch-bridge.service").read_text()
    default = re.search(r"Default: (127\S+)\.", run(prefix / "bin" / "thumblatch", "help", "bridge").stdout)[
        1
    ]
    assert f"ListenStream={default}\n" in (units / "thumblatch-bridge.socket").read_text()
    verified = run("systemd-analyze", "verify", "--man=no", units / "thumblatch-bridge.socket")
    assert verified.returncode == 0 and "thumblatch" not in verified.stderr, verified.stderr


def test_the_agents_user_shares_no_group_with_apps(prefix, tmp_path):
    (tmp_path / "etc").mkdir()
    for path in (prefix / "lib" / "sysusers.d").iterdir():
        assert run("unshare", "-r", "systemd-sysusers", "--root", tmp_path, path).returncode == 0
    members = {
        line.split(":")[0]: line.split(":")[3] for line in (tmp_path / "etc/group").read_text().split()
    }
    wanted = {
        "thumblatch": "thumblatch-bridge",
        "thumblatch-admin": "",
        "tss": "thumblatchd",
        "thumblatchd": "",
    }
    assert wanted.items() <= members.items()


def test_the_manual_pages_have_every_command_and_option(prefix):
    pages = {}
    for name in PROGRAMS:
        shown = run(
            "man",
            "--warnings",
            "-l",
            prefix / f"share/man/man1/{name}.1",
            env=os.environ | {"MANWIDTH": "200"},
        )
        assert (shown.returncode, shown.stderr) == (0, "")
        pages[name] = shown.stdout
    for command, line in command_lines().items():
        assert all(word in pages[command.split()[0]] for word in [command, *line["flags"], *line["options"]])


COMPLETIONS = {
    "thumblatch ope": "operator",
    "thumblatch operator set-r": "set-role",
    "thumblatch --json --socket key secret pu": "put",
    "thumblatch enroll key right-index --conse": "--consent",
    "thumblatchd --che": "--check",
    "thumblatch-backend account cre": "credit",
}


def test_bash_completes_commands_and_options(prefix):
    for line, word in COMPLETIONS.items():
        program = line.split()[0]
        script = f"""source {prefix}/share/bash-completion/completions/{program}
            COMP_WORDS=({line}) COMP_CWORD={len(line.split()) - 1}
            $(complete -p {program} | grep -o '_thumb\\w*'); echo "${{COMPREPLY[*]}}" """
        assert run("bash", "-c", script).stdout == word + "\n", line


def test_zsh_completes_commands_and_options(prefix):
    """In a real line editor, where Tab completes and Ctrl-T reports the line."""
    setup = (
        f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD; "
        'report() { print "<${:-}<$BUFFER>>"; BUFFER= }; zle -N report; '
        "bindkey -e; bindkey ^T report; print ${:-re}ady"
    )
    script = f"zmodload zsh/zpty; zpty shell zsh -fi; zpty -w shell '{setup}'; zpty -r shell out '*ready*'\n"
    for line in COMPLETIONS:
        script += (
            f"zpty -wn shell {json.dumps(line)}$'\\t\\x14'; zpty -r shell out '*<<*>>*'; print -r $out\n"
        )
    completed = re.findall(r"<<(.*?) ?>>", run("zsh", "-fc", script).stdout)
    assert completed == [f"{line.rpartition(' ')[0]} {word}" for line, word in COMPLETIONS.items()]
