"""Run `recognize serve` as a subprocess on a free loopback port, and send it requests."""

import http.client
import json
import re
import signal
from contextlib import closing, contextmanager
from dataclasses import dataclass
from subprocess import PIPE, Popen

import psutil

from tests.helpers.command_line import COMMAND


@dataclass
class ServerProcess:
    process: Popen
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def post(self, path, body, **headers):
        """Return the status code and the parsed JSON body of the response."""
        with self.connect() as connection:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    def list_worker_processes(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def launch_server(*options, setup_code="", **popen_options):
    """Yield a ServerProcess that accepts requests, and terminate it on exit.

    `setup_code` runs in the server's process before the command, to override a limit.
    """
    *interpreter, main_code = COMMAND
    command = [*interpreter, f"{setup_code}\n{main_code}", "serve", "--port", "0", *options]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True, **popen_options) as process:
        try:
            port_match = re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())
            assert port_match, process.stderr.read()
            yield ServerProcess(process, port=int(port_match[1]))
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=60)
