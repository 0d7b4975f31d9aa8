"""An export behind HTTP: python http_service.py EXPORT PORT

curl --data-binary 'Ada lived in London.' http://127.0.0.1:PORT
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from maskmill import Tagger

LONGEST_TEXT = 1 << 20  # Bytes.
tagger = Tagger(sys.argv[1])  # It is loaded once, and all the threads share it.


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        if not size.isdecimal() or int(size) > LONGEST_TEXT:
            self.send_error(400, f"Send up to {LONGEST_TEXT} bytes of UTF-8 text, with a Content-Length")
            return
        text = self.rfile.read(int(size)).decode(errors="replace")
        answer = json.dumps({"entities": [entity.to_dict() for entity in tagger.tag(text)]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
print(f"Listening on port {server.server_port}", flush=True)
server.serve_forever()
