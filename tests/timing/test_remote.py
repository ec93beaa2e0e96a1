"""`--on HOST`, against an OpenSSH server that the test starts on loopback."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import app
from app.core.errors import UserError
from app.timing import ssh
from app.timing.lab import Lab
from app.timing.request import Remote, Request
from tests.timing import toy

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
ENVIRONMENT = (f"PYTHONPATH={Path(app.__file__).parents[1]}", "CUDA_VISIBLE_DEVICES=-1")
THERE = shlex.join(["env", *ENVIRONMENT, sys.executable, "-P", toy.__file__])
pytestmark = pytest.mark.skipif(os.name == "nt" or not SSHD, reason="needs OpenSSH's sshd")


@pytest.fixture
def server(monkeypatch):
    """Its folder is short, as it holds a socket. The user's own ssh files are never read."""
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as spare:
        folder, port = Path(name), spare.getsockname()[1]
        for key in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
        (folder / "config").write_text(
            f"Host password\n PubkeyAuthentication no\n"
            f"Host stranger\n UserKnownHostsFile {folder}/none\n"
            f"Host shared\n ControlMaster auto\n ControlPath {folder}/socket\n ControlPersist 20\n"
            f"Host *\n HostName 127.0.0.1\n Port {port}\n IdentityFile {folder}/user\n"
            f" IdentitiesOnly yes\n IdentityAgent none\n UserKnownHostsFile {folder}/known\n"
        )
        monkeypatch.setattr(ssh, "OPTIONS", ("-F", str(folder / "config"), *ssh.OPTIONS))
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd confines its children to it
        options = (
            f"ListenAddress=127.0.0.1:{port}", f"HostKey={folder}/host", "PidFile=none",
            f"AuthorizedKeysFile={folder}/user.pub", "StrictModes=no", "UsePAM=no",
        )  # fmt: skip
        spare.close()
        command = [SSHD, "-De", "-f", os.devnull, *(f"-o{option}" for option in options)]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("Server listening" in line for line in process.stderr)
                process.folder = folder
                yield process
            finally:
                unplug(process)


def unplug(server):
    with suppress(psutil.NoSuchProcess):
        for each in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


def test_the_bars_name_the_other_machine_and_the_data_travels(
    kernelscope, toy_tab, server, tmp_path
):
    np.save(tmp_path / "mine.npy", np.full(200_000, 3.0))
    wrapped = f"echo Welcome; printf 'no line end'; nice {THERE}"
    flags = ("--on", "lab", "--remote-command", wrapped, "--using", "right,nan")
    outcome = kernelscope("bench", "toy", tmp_path / "mine.npy", *flags)
    assert ". lab: " in outcome.out
    assert "square[0] is nan, and should be 9." in outcome.out
    assert "(right)" in outcome.out


def test_a_shared_connection_is_used_and_outlives_us(toy_tab, server):
    for _ in range(2):
        with Lab(Remote(host="shared", command=THERE)) as lab:
            assert lab.machine().host == "shared"
        (server.folder / "user").unlink(missing_ok=True)  # now only that connection can log in


@pytest.mark.parametrize(
    ("host", "command", "words"),
    [
        ("lab", "no-such-kernelscope", 'lab cannot find "no-such-kernelscope"'),
        ("lab", "echo kernelscope measuring process 0.0.1; cat; :", "lab has Kernelscope 0.0.1"),
        ("lab", "echo 'srun: no GPUs free' >&2; false", "(srun: no GPUs free)"),
        ("password", THERE, "asks for a password"),
        ("stranger", THERE, "does not trust the key"),
        ("-oProxyCommand=false", THERE, "is not a host"),
        ("lab;true", THERE, "is not a host"),
    ],
    ids=range(7),
)
def test_each_failure_gets_its_own_message(kernelscope, server, host, command, words):
    outcome = kernelscope("bench", "tensor", f"--on={host}", "--remote-command", command)
    assert outcome.code == 2
    assert words in outcome.err


def test_a_dropped_link_gets_a_message(toy_tab, server):
    request = Request(setup=toy_tab.preset().with_values(pause=100), using=("sleepy",))
    with Lab(Remote(host="lab", command=THERE)) as lab:
        updates = lab.run(request)
        next(updates)
        unplug(server)
        with pytest.raises(UserError, match=r"ssh cannot reach lab .*refused"):
            list(updates)


def test_the_process_there_ends_with_the_lab(toy_tab, server):
    with Lab(Remote(host="lab", command=THERE)) as lab:
        lab.machine()
        there = server.children(recursive=True)
        assert any("serve" in each.cmdline() for each in there)
    for _ in range(200):
        there = psutil.wait_procs(there, 0.05)[1]
        if all(each.status() == psutil.STATUS_ZOMBIE for each in there):
            return
    pytest.fail(f"still running: {there}")
