"""A driver for a device with one MQTT topic per sensor and motor.

    dustloop run --robot 'examples/mqtt_topics.py:Topics?host=localhost&prefix=rover'

It publishes PREFIX/motor/left and right in mm/s, and PREFIX/motor/suction as 0 or 1. The device
publishes each of SENSORS under PREFIX/sensor/, in that order, 20 times a second or more. It must
stop by itself on a bump, and when motor messages stop: nothing here can, once Wi-Fi drops.
"""

import socket
import threading
import time
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from dustloop.hal import Chassis, Command, Profile, Reading, RobotError

SENSORS = ("bumper", "dirt", "left_encoder", "right_encoder")
PATIENCE_S = 2.0
DEFAULTS = Profile(has_gyro=False, has_beacon=False)


class Topics(Chassis):
    def __init__(
        self, host: str, prefix: str, port: int = 1883, profile: Profile = DEFAULTS
    ) -> None:
        self._prefix = prefix
        self._values: dict[str, int] = {}
        self._whole_round: dict[str, int] = {}
        self._unreported_bump = False
        self._news = threading.Condition()
        self._client = Client(CallbackAPIVersion.VERSION2)
        # Subscribing here renews the subscription after an outage.
        self._client.on_connect = lambda client, *_: client.subscribe(f"{prefix}/sensor/+")
        self._client.on_socket_open = lambda _, __, connection: connection.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, True
        )
        self._client.on_message = self._on_message
        self._client.connect(host, port)
        self._client.loop_start()

    def exchange(self, command: Command) -> Reading:
        with self._news:
            is_bumped = self._unreported_bump or self._whole_round.get("bumper")
            self._publish(Command() if is_bumped and command.is_forward else command)
            if not self._news.wait(PATIENCE_S):
                raise RobotError(f"nothing comes on {self._prefix}/sensor/. Check the device.")
            values, bump, self._unreported_bump = self._whole_round, self._unreported_bump, False
        return Reading(
            round(time.monotonic() * 1000),
            values["left_encoder"],
            values["right_encoder"],
            dirt_level=values["dirt"],
            bump=bump,
        )

    def stop(self) -> None:
        self._publish(Command())

    def close(self) -> None:
        self.stop()
        self._client.disconnect()
        self._client.loop_stop()

    def _publish(self, command: Command) -> None:
        # QoS 0, and not retained: a broker that kept a command would replay it too late.
        for motor, value in zip(("left", "right", "suction"), command, strict=False):
            self._client.publish(f"{self._prefix}/motor/{motor}", int(value))

    def _on_message(self, _: Client, __: object, message: MQTTMessage) -> None:
        sensor = message.topic.rpartition("/")[2]
        if message.retain or sensor not in SENSORS:
            return
        with self._news, suppress(ValueError):  # An exception would end paho's thread unnoticed.
            self._values[sensor] = int(message.payload)
            # Encoders read at different moments would look like a turn, so wait for the last.
            if sensor == SENSORS[-1] and len(self._values) == len(SENSORS):
                self._whole_round = dict(self._values)
                self._unreported_bump |= bool(self._values["bumper"])
                self._news.notify_all()
