from __future__ import annotations

from brine_shim.project import include

from pyinfra.api.exceptions import PyinfraError

__all__ = ["include", "shell"]


def shell(commands: str | list[str], splitlines: bool = False, ignore_errors: bool = False, **_printing: bool) -> str | list[str]:
    """Runs commands on this machine, and returns what they print."""
    import subprocess

    lines = []
    for command in [commands] if isinstance(commands, str) else commands:
        done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
        if done.returncode and not ignore_errors:
            raise PyinfraError(f"the local command `{command}` exited with {done.returncode}: {done.stderr.strip()}")
        lines += done.stdout.splitlines()
    return lines if splitlines else "\n".join(lines)
