"""A stand-in for an inference server: each GET decodes a batch of tokens through made-up layers, as a marked request.

Usage: flipwatt measure --temp off --rounds 1 -- python3 server.py, and Ctrl-C when the clients are done.
"""

from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
from phases import phase

WIDTH = 8192
LAYERS = 16  # 2 GiB of weights
BATCH = 32
STEPS = 500  # each gives one token for each sequence of the batch

layers = [torch.randn(WIDTH, WIDTH, dtype=torch.bfloat16, device="cuda") * WIDTH**-0.5 for _ in range(LAYERS)]
prompt = torch.randn(BATCH, WIDTH, dtype=torch.bfloat16, device="cuda")


def decode() -> int:
    for _ in range(STEPS):
        state = prompt
        for layer in layers:
            state = state @ layer
    torch.cuda.synchronize()
    return STEPS * BATCH


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with phase("request") as request:
            request.count = decode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(request.count).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


decode()  # loads the kernels
server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
