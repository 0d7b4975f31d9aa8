import re
import threading
from contextlib import ExitStack

import httpx
import pytest

from maskmill import Entity
from maskmill.serving.app import Service
from maskmill.serving.options import ServeOptions
from maskmill.serving.server import Server, listen


def find_names(texts):
    patterns = {"PER": "Ada|Babbage", "ORG": "Ada Institute", "LOC": "London"}
    for text in texts:
        found = [(type, match) for type, pattern in patterns.items() for match in re.finditer(pattern, text)]
        entities = [Entity(type, match[0], *match.span(), 0.9) for type, match in found]
        yield sorted(entities, key=lambda entity: entity.start)


@pytest.fixture
def served():
    """Starts a server in a thread, by default on a toy tagger, and returns a client of it."""
    with ExitStack() as stack:

        def start(tag_all=find_names, service=None, **flags):
            options = ServeOptions(port=0, **flags)
            service = service or Service(
                tag_all, lambda texts: map(str.upper, texts), ["LOC", "ORG", "PER"], "toy"
            )
            server = Server(service, options)
            listener = stack.enter_context(listen(options))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60))

        yield start
