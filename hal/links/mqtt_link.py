"""Either end of a link through an MQTT broker."""

import queue
import secrets
import socket
import ssl
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from dustloop.hal.errors import InputError, RobotError
from dustloop.hal.links.link import Link
from dustloop.hal.links.mqtt_address import PASSWORD_VARIABLE, MqttAddress
from dustloop.hal.protocol import MAX_LINE_BYTES

_CONNECT_S = 4.0
_KEEPALIVE_S = 5
_MAX_WAITING_LINES = 256


class MqttLink(Link):
    """One frame a message, at QoS 0: a broker that kept commands would replay them too late.

    It reconnects by itself. With `status` it also keeps the robot's retained status topic.
    """

    def __init__(
        self, address: MqttAddress, *, is_device: bool = False, status: bool = False
    ) -> None:
        self.name = str(address)
        self.advice = "Check the robot's id, and that the robot and the broker are running."
        self._address = address
        self._keeps_status = status
        commands, replies = address.topic("command"), address.topic("reply")
        self._incoming, self._outgoing = (commands, replies) if is_device else (replies, commands)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._setup: queue.SimpleQueue[str] = queue.SimpleQueue()
        """Gets "" once subscribed, or what went wrong."""
        self._client = self._make_client()
        try:
            self._connect()
        except BaseException:
            self._disconnect()
            raise

    def send(self, line: bytes) -> None:
        self._client.publish(self._outgoing, line)

    def receive(self, timeout_s: float) -> bytes:
        try:
            return self._lines.get(timeout=timeout_s)
        except queue.Empty:
            return b""

    def close(self) -> None:
        self._announce("offline")  # A clean disconnect does not fire the last will.
        self._disconnect()

    def _make_client(self) -> Client:
        address = self._address
        client = Client(CallbackAPIVersion.VERSION2, client_id=f"dustloop-{secrets.token_hex(7)}")
        client.connect_timeout = _CONNECT_S
        client.reconnect_delay_set(1, 2)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if address.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=address.ca))
            except OSError as error:
                raise InputError(
                    f"cannot read certificates from ca={address.ca}: {error.strerror}. "
                    "Give the path of a PEM file."
                ) from None
        if self._keeps_status:
            client.will_set(address.topic("status"), "offline", retain=True)
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        return client

    def _connect(self) -> None:
        address = self._address
        try:
            self._client.connect(address.host, address.port, _KEEPALIVE_S)
            self._client.loop_start()
            problem = self._setup.get(timeout=_CONNECT_S)
        except ssl.SSLCertVerificationError as error:
            problem = (
                f"has a certificate that is not trusted: {error.verify_message.rstrip('.')}. "
                "Name its authority's certificate with ?ca=FILE."
            )
        except (OSError, UnicodeError) as error:
            problem = (
                f"cannot be reached: {error}. Check its host, its port and mqtt:// or mqtts://."
            )
        except queue.Empty:
            problem = f"did not answer within {_CONNECT_S:g} s. Check that this is an MQTT port."
        if problem:
            raise RobotError(f"the broker at {address.broker} {problem}")

    def _disconnect(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _announce(self, status: str) -> None:
        if self._keeps_status:
            self._client.publish(self._address.topic("status"), status, retain=True)

    # An exception in a callback would end paho's thread unnoticed, so these only hand over.

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._setup.put(
                f"refused the login: {reason}. Check the user name, and the password in the "
                f"address or in {PASSWORD_VARIABLE}."
            )
        else:
            client.subscribe(self._incoming)

    def _on_subscribe(self, _: Any, __: Any, ___: Any, codes: list[ReasonCode], ____: Any) -> None:
        if codes[0].is_failure:
            self._setup.put(f"refused access to {self._incoming}. Check its access rules.")
        else:
            self._announce("online")
            self._setup.put("")

    def _on_disconnect(self, *_: Any) -> None:
        self._setup.put("closed the connection. Check the login, and mqtt:// or mqtts://.")

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        if not message.retain and self._lines.qsize() < _MAX_WAITING_LINES:
            self._lines.put(bytes(message.payload[: MAX_LINE_BYTES + 3]))


def _send_without_delay(_: Any, __: Any, connection: Any) -> None:
    # With Nagle's algorithm a round trip takes a hundred times as long.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
