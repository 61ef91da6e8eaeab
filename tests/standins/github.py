"""A GitHub on a loopback port: the REST API at /api/v3, and real git repositories over smart HTTP.

with GitHubStandIn(tmp_path / "github") as hub:
    repo = hub.add_repo("acme/widgets", {"a.py": "..."})  # or the path of a checkout
    issue = repo.add_issue("It breaks", "How it breaks")
    run(["opensrcer", "fix", issue.url, "--publish"], env=clean_env(home, **hub.env))
    [pull] = repo.pulls
"""

import base64
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.standins import github_api
from tests.standins.github_state import Reply, Repo, Token, error

DROP = Reply(0)
"""From a hook: close the connection without an answer."""


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes = field(repr=False)
    token: Token | None = None
    status: int = 0

    @property
    def login(self):
        return self.token.login if self.token else None


class GitHubStandIn:
    """`before` and `after` are lists of hooks. Each gets the Call, and may return a Reply to send in its place."""

    def __init__(self, folder, user="dev"):
        self.folder = Path(folder)
        self.repos, self.renamed, self.tokens = {}, {}, {}
        self.calls, self.before, self.after, self.faults = [], [], [], []
        self.page_size = 100
        self.fork_delay = 0
        """How many requests a new fork refuses before it is ready."""
        self.lock = threading.RLock()
        self.user, self.token = user, self.add_token(user)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api = f"{self.url}/api/v3"
        self.env = {"OPENSRCER_GITHUB_URL": self.url, "GITHUB_TOKEN": self.token}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.faults, self.faults

    def add_token(self, login, scopes=("repo", "workflow"), permissions=None):
        """A classic token, or with `permissions` such as {"contents": "write"} a fine-grained one."""
        value = f"{'ghp' if permissions is None else 'github_pat'}_dummy{len(self.tokens)}{login}"
        self.tokens[value] = Token(login, scopes, permissions)
        return value

    def add_repo(self, slug, source=None, *, push=True, **traits):
        """`source` is files by path, a checkout to copy, or None for no commits. Without `push`, the user must fork."""
        repo = self.repos[slug.lower()] = Repo(self, slug, writers={self.user} if push else set(), **traits)
        repo.fill(source)
        return repo

    def rename(self, repo, slug):
        self.renamed[repo.slug.lower()] = self.repos[slug.lower()] = self.repos.pop(repo.slug.lower())
        repo.slug = slug

    def answer(self, call):
        self.calls.append(call)
        if reply := _first(self.before, call):
            return reply
        secret = _secret(call.headers.get("Authorization", ""))
        call.token = self.tokens.get(secret)
        if secret and not call.token:
            reply = Reply(401, {"message": "Bad credentials"}, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        elif call.path.startswith("/api/"):
            with self.lock:
                reply = github_api.answer(self, call)
        else:
            reply = self._git(call)
        call.status = reply.status
        return _first(self.after, call) or reply

    def _git(self, call):
        found = re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)", call.path)
        if not found:
            return error(404, "Not Found")
        slug, pushing = found[1].lower(), "git-receive-pack" in (found[2], call.query.get("service"))
        repo = self.repos.get(slug) or self.renamed.get(slug)
        readable = repo and repo.readable(call.token)
        if not call.token and (pushing or not readable):
            return Reply(401, b"Repository not found.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if not readable or not repo.is_ready():
            return Reply(404, b"Repository not found.")
        if pushing and (repo.archived or not repo.writable(call.login) or not call.token.may("contents", repo)):
            return Reply(403, f"Permission to {repo.slug}.git denied to {call.login}.".encode())
        return _backend(repo, found[2], call)


def _first(hooks, call):
    return next(filter(None, (hook(call) for hook in list(hooks))), None)


def _secret(header):
    kind, _, value = header.partition(" ")
    return base64.b64decode(value).decode().partition(":")[2] if kind == "Basic" else value


def _backend(repo, service, call):
    env = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": f"/{service}",
        "REQUEST_METHOD": call.method,
        "QUERY_STRING": "&".join(f"{name}={value}" for name, value in call.query.items()),
        "CONTENT_TYPE": call.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": call.headers.get("Content-Encoding", ""),
        "GIT_PROTOCOL": call.headers.get("Git-Protocol", ""),
        "REMOTE_USER": call.login or "",
        "MAY_EDIT_WORKFLOWS": "1" if call.token and "workflow" in call.token.scopes else "",
    }
    done = subprocess.run(["git", "http-backend"], input=call.body, env=env, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), body, headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_GET(self):
        url = urlsplit(self.path)
        call = Call(self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, self._body())
        reply = self.server.hub.answer(call)
        if reply is DROP:
            self.close_connection = True
            return
        raw = isinstance(reply.body, bytes)
        body = reply.body if raw else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        kind = {"Content-Type": "text/plain" if raw else "application/json", "Date": self.date_time_string()}
        for name, value in (kind | reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass
