"""PostgreSQL, Redis, S3, SMTP and nginx servers, started for the tests on free loopback ports."""

import email.policy
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg
from aiosmtpd.controller import Controller

from tests.support.needs import program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def wait_until_healthy(client):
    def answers():
        with suppress(httpx2.TransportError):
            return client.get("/healthz").is_success

    wait_for(answers)


class Service:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


class Redis(Service):
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.server = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def stop(self):
        self.server.kill()
        self.server.wait()


class Postgresql(Service):
    def __init__(self):
        search = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]])
        self.tools, self.port = Path(program("initdb", path=search)).parent, free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self.url, self.folder = f"postgresql://detectboard@127.0.0.1:{self.port}/postgres", tempfile.mkdtemp()
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--auth=trust", "--username=detectboard", "--encoding=UTF8", "--no-locale", "--no-sync")

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def query(self, sql):
        with psycopg.connect(self.url) as connection:
            return connection.execute(sql).fetchall()

    def _run(self, tool, *arguments):
        command = [self.tools / tool, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)


class S3(Service):
    def start(self):
        from moto.server import ThreadedMotoServer

        self.server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
        self.server.start()
        self.environment = {"DETECTBOARD_S3_BUCKET": "detectboard", "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
        self.environment |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
        self.environment |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/detectboard", method="PUT")).close()

    def stop(self):
        self.server.stop()


class Smtp(Service):
    """Keeps what it receives, and refuses refused@example.org. Options are those of aiosmtpd's server."""

    def __init__(self, **options):
        self.port, self.options, self.received = free_port(), options, []

    def start(self):
        self.server = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **self.options)
        self.server.start()

    def stop(self):
        self.server.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == "refused@example.org":
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Nginx(Service):
    """Runs one server block, with nginx's defaults for all else."""

    def __init__(self, folder, block):
        self.folder = folder
        paths = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{block} }}")

    def start(self):
        nginx = program("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        self.server = subprocess.Popen([nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])
        wait_for((self.folder / "nginx.pid").exists, 10)

    def stop(self):
        self.server.terminate()
        self.server.wait()
