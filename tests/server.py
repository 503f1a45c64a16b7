"""An HTTP file server on loopback that simulates faults."""

import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHUNK_BYTES = 1 << 16


@dataclass
class Resource:
    """The content of a URL, and how the server responds to requests for it."""

    body: bytes
    supports_ranges: bool = True
    sends_length: bool = True
    truncate_at: list[int] = field(default_factory=list)  # the end offset of each response in turn
    stalls: bool = False  # a truncated response keeps the connection open
    headers: dict[str, str] = field(default_factory=dict)  # such as ETag
    honors_if_range: bool = True
    range_offset: int = 0  # added to the start of a requested range
    error_statuses: dict[int, int] = field(default_factory=dict)  # by one-based request number
    status: int = 200  # of a response that is not a requested range
    next_version: Resource | None = None  # replaces this resource after one response


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers.get("Range")))
        if (resource := server.files.get(self.path)) is None:
            self.send_error(404)
            return
        server.files[self.path] = resource.next_version or resource
        size = len(resource.body)
        is_unchanged = self.headers.get("If-Range") in (None, *resource.headers.values())
        sends_range = resource.supports_ranges and (is_unchanged or not resource.honors_if_range)
        byte_range = self.headers.get("Range") if sends_range else None
        start = 0
        if byte_range:
            start = int(byte_range.removeprefix("bytes=").rstrip("-")) + resource.range_offset
        error_status = resource.error_statuses.get(len(server.requests))
        if byte_range and start >= size:
            error_status = error_status or 416
        self.send_response(error_status or (206 if byte_range else resource.status))
        for name, value in resource.headers.items():
            self.send_header(name, value)
        if error_status:
            self.end_headers()
            return
        if byte_range:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        if resource.sends_length:
            self.send_header("Content-Length", size - start)
        self.end_headers()
        end = resource.truncate_at.pop(0) if resource.truncate_at else size
        try:
            for offset in range(start, end, CHUNK_BYTES):
                chunk = resource.body[offset : min(end, offset + CHUNK_BYTES)]
                server.sent_byte_count += self.wfile.write(chunk)
        except ConnectionError:
            return
        if resource.stalls and end < size:
            server.shutdown_event.wait(60)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """A running server. `requests` lists the path and the Range header of each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.files = {}
        self.requests = []
        self.sent_byte_count = 0
        self.shutdown_event = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path, body=None, **options):
        """Return the URL of `path`, and serve `body` there with the options of `Resource`."""
        if body is not None:
            self.files[path] = Resource(body, **options)
        return f"http://127.0.0.1:{self.server_port}{path}"

    def __exit__(self, *_):
        self.shutdown_event.set()
        self.shutdown()
        self.server_close()
