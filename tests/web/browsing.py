"""Chromium, and a person who has signed in with it."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx2
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "These tests need Chromium on PATH."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


def client(user):
    """The API, with the secret."""
    daemon = user.daemon()
    headers = {"Authorization": f"Bearer {daemon['secret']}"}
    return httpx2.Client(base_url=daemon["url"], headers=headers, trust_env=False, timeout=60)


def stranger(user):
    """The API, with no secret and a cookie jar of its own."""
    return httpx2.Client(base_url=user.daemon()["url"], trust_env=False, timeout=60)


def sign_in(visitor, address):
    """Do with a one-time link what the page does."""
    reply = visitor.post("/api/session", json={"code": address.partition("#")[2]})
    visitor.headers["X-Session-Token"] = reply.json()["token"]
    return reply


def link(user, path="/"):
    with client(user) as api:
        return api.post("/api/links", json={"path": path}).json()["url"]


def visit(context, user, path="/"):
    page = context.new_page()
    page.goto(link(user, path))
    page.wait_for_url(f"**{path}")
    page.wait_for_selector("h1")
    return page


def serious_findings(page):
    """What axe-core finds serious or critical."""
    page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    grave = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    return [(fault["id"], [node["html"][:200] for node in fault["nodes"][:3]]) for fault in grave]
