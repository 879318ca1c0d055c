"""A mock of a server with OpenAI's chat API, on loopback."""

import json
import random
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from needs import CHECKOUT

BREAKFAST = CHECKOUT / "tests" / "data" / "llama" / "breakfast.toml"
TOKENS_PER_REPLY = 10


class Raw(NamedTuple):
    """A response as it is, in place of a reply's content."""

    status: int = 200
    body: str = "{}"
    after_s: float = 0


def example_of(schema, rng):
    if "anyOf" in schema:
        return example_of(rng.choice(schema["anyOf"]), rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema["type"] == "object":
        return {key: example_of(each, rng) for key, each in schema["properties"].items()}
    if schema["type"] == "array":
        count = rng.randint(schema["minItems"], schema["maxItems"])
        return [example_of(schema["items"], rng) for _ in range(count)]
    return rng.choice(["eating", "humming", "the party", " ", "<b>\x1b[2J</b>"])


@contextmanager
def mind_server(respond=lambda kind, number: None):
    """Yields its address and the requests so far. Where `respond` gives None, it makes up a reply
    that fits the schema, and always the same one for one prompt.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request | {"authorization": self.headers["authorization"]})
            wanted = request["response_format"]["json_schema"]
            if (reply := respond(wanted["name"], len(requests))) is None:
                reply = example_of(wanted["schema"], random.Random(str(request["messages"])))
            if not isinstance(reply, Raw):
                message = {"content": reply if isinstance(reply, str) else json.dumps(reply)}
                usage = {"total_tokens": TOKENS_PER_REPLY}
                reply = Raw(body=json.dumps({"choices": [{"message": message}], "usage": usage}))
            time.sleep(reply.after_s)
            with suppress(ConnectionError):
                self.send_response(reply.status)
                self.send_header("retry-after", "0")
                self.end_headers()
                self.wfile.write(reply.body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
