"""Another date for one agent. Unlike libfaketime it leaves timers alone, so it can also go back in time."""

import subprocess
from pathlib import Path


def restart_at(agent, days):
    """Restarts the agent with its calendar that many days from today."""
    agent.stop()
    library = agent.folder / "clock.so"
    if not library.exists():
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source], check=True)
    set_calendar(agent, days)
    return agent.start(environment={"LD_PRELOAD": str(library), "SHIFT_LINK": str(agent.folder / "shift")})


def set_calendar(agent, days):
    """For an agent that `restart_at` started."""
    draft = agent.folder / "shift.new"
    draft.symlink_to(str(days * 86400))
    draft.replace(agent.folder / "shift")
