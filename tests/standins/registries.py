"""Package registries on loopback: a Go module proxy, a Cargo sparse index and a Maven repository."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DEBIAN_MAVEN = Path("/usr/share/maven-repo")


@contextmanager
def registry(find):
    """Serve `find(path, url)`, which gives bytes or None, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = find(self.path.lstrip("/"), url)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()


def go_module(name, version, files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for path, text in files.items():
            opened.writestr(f"{name}@{version}/{path}", text)
    served = {
        "info": json.dumps({"Version": version}).encode(),
        "mod": files["go.mod"].encode(),
        "zip": archive.getvalue(),
    }
    return lambda path, _: served.get(path.removeprefix(f"{name}/@v/{version}."))


def crate(name, version, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as opened:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"{name}-{version}/{path}")
            entry.size = len(text)
            opened.addfile(entry, io.BytesIO(text.encode()))
    digest = hashlib.sha256(archive.getvalue()).hexdigest()
    row = {"name": name, "vers": version, "deps": [], "features": {}, "cksum": digest, "yanked": False}
    return lambda path, url: {
        "config.json": json.dumps({"dl": f"{url}/crates"}).encode(),
        f"{name[:2]}/{name[2:4]}/{name}": json.dumps(row).encode(),
        f"crates/{name}/{version}/download": archive.getvalue(),
    }.get(path)


def debian_maven(path, url):
    """The jars of Debian's packages, with checksums."""
    if path.endswith(".sha1"):
        body = debian_maven(path.removesuffix(".sha1"), url)
        return body and hashlib.sha1(body).hexdigest().encode()
    file = DEBIAN_MAVEN / path
    return file.read_bytes() if ".." not in path and file.is_file() else None
