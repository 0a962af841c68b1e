"""Another date for one agent. Unlike libfaketime it leaves timers alone, so it can also go back in time."""

import subprocess
from pathlib import Path


def shifted(agent, days):
    """The environment in which a program's calendar is that many days from today."""
    library = agent.folder / "clock.so"
    if not library.exists():
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source], check=True)
    set_calendar(agent, days)
    return {"LD_PRELOAD": str(library), "SHIFT_LINK": str(agent.folder / "shift")}


def restart_at(agent, days):
    agent.stop()
    return agent.start(environment=shifted(agent, days))


def set_calendar(agent, days):
    """For an agent that `restart_at` started."""
    draft = agent.folder / "shift.new"
    draft.symlink_to(str(round(days * 86400)))
    draft.replace(agent.folder / "shift")
