"""Debian's Mosquitto on loopback: an open port, one with a login, and one with TLS too."""

import getpass
import socket
import subprocess
from urllib.parse import quote

import trustme

from needs import need_program
from shell import wait_until

USER, PASSWORD = "lab", "s3cr@t/p:w,d#?"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto:
    def __init__(self, folder):
        self._command = [need_program("mosquitto"), "-c", folder / "mosquitto.conf"]
        self.port, self.login_port, self.tls_port = free_port(), free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        login = f"{USER}:{quote(PASSWORD, safe='')}@127.0.0.1"
        self.login_url = f"mqtt://{login}:{self.login_port}"
        self.tls_url = f"mqtts://{login}:{self.tls_port}"
        self.ca = folder / "ca.pem"

        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        server = authority.issue_cert("127.0.0.1")
        server.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        make_passwords = [need_program("mosquitto_passwd"), "-c", "-b", folder / "passwords"]
        subprocess.run([*make_passwords, USER, PASSWORD], check=True)
        (folder / "mosquitto.conf").write_text(f"""
user {getpass.getuser()}
per_listener_settings true
set_tcp_nodelay true
listener {self.port} 127.0.0.1
allow_anonymous true
listener {self.login_port} 127.0.0.1
password_file {folder}/passwords
listener {self.tls_port} 127.0.0.1
password_file {folder}/passwords
certfile {folder}/server.pem
keyfile {folder}/server.pem
""")

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.tls_port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.kill()
