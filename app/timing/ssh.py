"""Starting the measuring process on another machine, through the user's own ssh."""

import re

from app.core.errors import UserError
from app.timing.request import Remote

OWN_FAILURE = 255  # ssh's exit status when the fault is its own, not the remote command's
NOT_FOUND = 127  # a shell's
NOT_INSTALLED = 'There is no "ssh" on this machine. Install the OpenSSH client.'
ENVIRONMENT = {"SSH_ASKPASS_REQUIRE": "never"}  # a jump host does not inherit BatchMode
# All else, shared connections and jump hosts included, is left to the user's configuration.
OPTIONS = ("-T", "-oBatchMode=yes", "-oRemoteCommand=none", "-oConnectTimeout=20")


def command(remote: Remote) -> list[str]:
    # A ProxyCommand in the user's configuration would put the name into shell text.
    if not re.fullmatch(r"[\w\[][\w.@:%+/\[\]-]*", remote.host):
        raise UserError(
            f'"{remote.host}" is not a host. Give a name as ssh takes it, such as user@server, '
            "and put any options in ~/.ssh/config."
        )
    if not remote.command.strip():
        raise UserError("The remote command is empty. The usual one is: kernelscope")
    return ["ssh", *OPTIONS, "--", remote.host, f"{remote.command} serve"]


def failure(remote: Remote, status: int | None, printed: str) -> str:
    """Why ssh ended before Kernelscope answered, and the cure."""
    host = remote.host
    said = printed.splitlines()[-1].strip().rstrip(".")[:300] if printed else f"status {status}"
    if status == NOT_FOUND:
        return (
            f'{host} cannot find "{remote.command}" ({said}). Install Kernelscope there, or give '
            "its full path as the remote command."
        )
    if status != OWN_FAILURE:
        return f'"{remote.command}" did not start Kernelscope on {host} ({said}).'
    if "Permission denied" in printed or "Too many authentication failures" in printed:
        return (
            f"{host} asks for a password or another key, and Kernelscope cannot prompt for one. "
            f'Set up a key ("ssh-copy-id {host}"), or log in first with a shared connection.'
        )
    if "Host key verification failed" in printed:
        return f'ssh does not trust the key of {host}. Run "ssh {host}" in a terminal to check it.'
    return f'ssh cannot reach {host} ({said}). Check that "ssh {host}" works in a terminal.'
