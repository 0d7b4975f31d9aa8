"""Servers that tests start on loopback, and a proxy that counts and fails the requests to them."""

import http.client
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests import toy


@contextmanager
def serving(*args, port, **kwargs):
    process = toy.start(*args, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **kwargs)

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    try:
        toy.wait_for(listens, process)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def watching(port):
    """A proxy to a port. It lists each request in `seen`, and answers with the status `failing` if set."""
    watch = SimpleNamespace(seen=[], failing=None)

    class Relay(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self):
            with suppress(ConnectionError):  # gcsfs asks two things at once, and hangs up on the slower.
                super().handle()

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = watch.failing, {}, b""
            if not status:
                behind = http.client.HTTPConnection("127.0.0.1", port)
                asked = {name: value for name, value in self.headers.items() if name != "Expect"}
                behind.request(self.command, self.path, body, asked)
                answer = behind.getresponse()
                status, headers, content = answer.status, dict(answer.getheaders()), answer.read()
                behind.close()
            watch.seen.append(SimpleNamespace(method=self.command, path=self.path, fetched=len(content)))
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        watch.address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield watch
        finally:
            server.shutdown()


@contextmanager
def s3_bucket():
    """`names`, `get` and `put` go through the cloud's own client, which maskmill doesn't use."""
    import boto3

    port = toy.free_port()
    with serving("-m", "moto.server", "-H", "127.0.0.1", "-p", port, port=port), watching(port) as watch:
        bucket = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{port}").create_bucket(Bucket="corpora")
        yield SimpleNamespace(
            url="s3://corpora",
            variable="AWS_ENDPOINT_URL",
            watch=watch,
            names=lambda: [item.key for item in bucket.objects.all()],
            get=lambda name: bucket.Object(name).get()["Body"].read(),
            put=lambda name, content: bucket.put_object(Key=name, Body=content),
        )


@contextmanager
def gcs_bucket(folder):
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import storage

    port = toy.free_port()
    server = "-m", "gcp_storage_emulator", "start", "--host", "127.0.0.1", "--port", port, "--in-memory"
    with serving(*server, port=port, cwd=folder), watching(port) as watch:
        endpoint = {"api_endpoint": f"http://127.0.0.1:{port}"}
        bucket = storage.Client("test", AnonymousCredentials(), client_options=endpoint).create_bucket(
            "corpora"
        )
        yield SimpleNamespace(
            url="gs://corpora",
            variable="STORAGE_EMULATOR_HOST",
            watch=watch,
            names=lambda: [blob.name for blob in bucket.list_blobs()],
            get=lambda name: bucket.blob(name).download_as_bytes(),
            put=lambda name, content: bucket.blob(name).upload_from_string(content),
        )
