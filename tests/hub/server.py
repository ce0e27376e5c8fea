"""A stand-in for the Hugging Face Hub on loopback, which misbehaves when a test tells it to."""

import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

REPOSITORY = "maker/model"
LISTING = re.compile(r"/api/models/([^/]+/[^/]+)/revision/([^/]+)")
FILE = re.compile(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    time: float


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes = b""
    cut_after: int | None = None  # bytes of the body


def is_large(name):
    return not name.endswith((".json", ".txt"))


def etag_of(name, content):
    """Large files go by their SHA-256, and others by git's name for them."""
    if is_large(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def content_reply(request, content, headers):
    asked = re.fullmatch(r"bytes=(\d+)-", request.headers.get("range", ""))
    if not asked:
        return Reply(200, headers, content)
    start = int(asked[1])
    part = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
    return Reply(206, headers | part, content[start:])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, time.monotonic())
        self.server.requests.append(request)
        reply = self.server.answer(request)
        reply = self.server.meddle(request, reply) or reply
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body[: reply.cut_after])
            self.close_connection = reply.cut_after is not None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # Sees each request with its proper reply, and may return another.
        self.meddle = lambda request, reply: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of many tests."""

    def downloads(self):
        return [r for r in self.requests if r.method == "GET" and not LISTING.fullmatch(r.path)]

    def close(self):
        self.shutdown()
        self.server_close()


class Storage(Server):
    """The other host, to which the Hub redirects for large files."""

    def __init__(self):
        super().__init__()
        self.blobs = {}

    def answer(self, request):
        return content_reply(request, self.blobs[request.path[1:]], {})


class Hub(Server):
    def __init__(self):
        super().__init__()
        self.storage = Storage()
        self.commits, self.branches = {}, {}
        self.token = None  # that it demands

    def publish(self, files, branch="main"):
        """Makes a commit of these names and contents, and gives its hash."""
        commit = hashlib.sha1(b"commit %d" % len(self.commits)).hexdigest()
        self.commits[commit], self.branches[branch] = files, commit
        self.storage.blobs |= {etag_of(name, content): content for name, content in files.items()}
        return commit

    def answer(self, request):
        found = LISTING.fullmatch(request.path) or FILE.fullmatch(request.path)
        is_allowed = (
            not self.token or request.headers.get("authorization") == f"Bearer {self.token}"
        )
        if not found or found[1] != REPOSITORY or not is_allowed:
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        revision = unquote(found[2])
        commit = self.branches.get(revision, revision)
        if commit not in self.commits:
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if found.re is FILE:
            return self.answer_for_file(request, commit, unquote(found[3]))
        siblings = [{"rfilename": name} for name in self.commits[commit]]
        return Reply(200, {}, json.dumps({"sha": commit, "siblings": siblings}).encode())

    def answer_for_file(self, request, commit, name):
        headers = {"X-Repo-Commit": commit}
        if name not in self.commits[commit]:
            return Reply(404, headers | {"X-Error-Code": "EntryNotFound"})
        content = self.commits[commit][name]
        etag = etag_of(name, content)
        if not is_large(name):
            return content_reply(request, content, headers | {"ETag": f'"{etag}"'})
        headers |= {"X-Linked-Etag": f'"{etag}"', "X-Linked-Size": len(content)}
        return Reply(302, headers | {"Location": f"{self.storage.url}/{etag}"})

    def close(self):
        self.storage.close()
        super().close()
