"""LTTng's daemons, in a home of their own and on the loopback address."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from support import need, run, wait_until


class Lttng(contextlib.ExitStack):
    """Root's session daemon would be the system's, so root runs all of it as nobody."""

    def __init__(self):
        super().__init__()
        need("lttng-sessiond")
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        user = 65534 if os.geteuid() == 0 else None
        os.chown(self.home, user or -1, -1)
        environment = {"PATH": os.environ["PATH"], "LTTNG_HOME": str(self.home), "LTTNG_UST_REGISTER_TIMEOUT": "-1"}
        self.own = {"env": environment, "user": user, "cwd": self.home}
        self.start("lttng-sessiond", "--no-kernel", "--quiet")
        wait_until(lambda: self.run("lttng", "--no-sessiond", "list", statuses=range(256)).returncode == 0)

    def start(self, *command):
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.own))
        self.callback(process.terminate)
        return process

    def run(self, *command, **options):
        return run(*command, **self.own, **options)

    def do(self, *commands):
        for command in commands:
            self.run("lttng", "--no-sessiond", *command.split())

    def start_relay(self):
        """Sets `relay` to its process, `url` to where sessions go, and `live` to where viewers come."""
        with contextlib.ExitStack() as stack:
            probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            control, data, live = (probe.getsockname()[1] for probe in probes)
        self.relay = self.start("lttng-relayd", f"-Ctcp://127.0.0.1:{control}", f"-Dtcp://127.0.0.1:{data}",
                                f"-Ltcp://127.0.0.1:{live}", "--output", self.home / "relayed")
        self.url, self.live = f"net://127.0.0.1:{control}:{data}", f"net://127.0.0.1:{live}"

        def is_listening():
            return all(f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
                       for port in (control, data, live))

        wait_until(is_listening)
