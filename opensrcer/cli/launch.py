"""`demo`, `fix` and `ask`. Little is imported until the daemon has the order."""

import os
import sys
import time
from argparse import Namespace
from typing import Any

from opensrcer.cli import client
from opensrcer.cli.output import read_text, say
from opensrcer.cli.parser import SETTING_FLAGS
from opensrcer.errors import UsageError
from opensrcer.home import Home

_HEAD_START_S = 0.08
"""For the run, which our imports would slow on its way to the first request."""


def demo(args: Namespace) -> int:
    home = Home()
    started = client.post(home, "/api/dispatches", {"demo": True, "env": client.shell_env()})
    if not args.no_browser:
        from opensrcer.cli.daemon import link

        say(f"Watch it at {link(home, started['id'], browse=True)}", file=sys.stderr)
    return attend(home, started["id"], args)


def fix(args: Namespace) -> int:
    home = Home()
    order = {"base": args.base, "publish": args.publish, "local": args.local, "options": flags(args)}
    if args.repo:
        if args.issues or _has_batch_option(args):
            raise UsageError("--repo makes one fix from --text or --file. It takes no issue, and no option of a batch.")
        if (args.text is None) == (args.file is None):
            raise UsageError("Say what to fix, with either --text or --file.")
        order |= {"repo": place(args.repo), "text": args.text if args.file is None else read_text(args.file)}
    elif args.text or args.file or not (args.issues or args.source):
        raise UsageError("Give an issue, such as owner/repo#12; or --repo PATH with --text TEXT.")
    elif len(args.issues) != 1 or _has_batch_option(args):
        from opensrcer.cli import batch

        return batch.run(home, args, order)
    else:
        order["issue"] = args.issues[0]
    return _submit(home, order, args)


def _has_batch_option(args: Namespace) -> bool:
    """An empty value counts: it comes from an unset variable, and must not pass for no limit."""
    limits = (args.limit, args.batch_budget, args.until)
    return bool(args.label or args.source or args.dry_run) or any(limit is not None for limit in limits)


def ask(args: Namespace) -> int:
    if not args.question.strip():
        raise UsageError("The question is empty.")
    return _submit(
        Home(), {"kind": "ask", "repo": place(args.repo), "text": args.question, "options": flags(args)}, args
    )


def _submit(home: Home, order: dict[str, Any], args: Namespace) -> int:
    github = order.get("publish") or not order.get("repo", "").startswith("/")
    supply = client.supply(home, github=github, model=args.model or "")
    return attend(home, client.order(home, "/api/dispatches", order | supply)["id"], args)


def attend(home: Home, id: str, args: Namespace, offset: int = 0) -> int:
    """Follow the dispatch to its end, unless detached. Ctrl-C stops it, even while the rest is being imported."""
    try:
        client.heed_ctrl_c()
        time.sleep(0 if getattr(args, "detach", False) else _HEAD_START_S)
        from opensrcer.cli.follow import follow

        return follow(home, id, args, offset)
    except KeyboardInterrupt:
        client.post(home, f"/api/dispatches/{id}/stop")
        from opensrcer.cli.follow import stopped

        return stopped(home, id, args)


def flags(args: Namespace) -> dict[str, str]:
    return {name: value for name in SETTING_FLAGS if (value := getattr(args, name, None)) is not None}


def place(repo: str) -> str:
    """A path made absolute, or an address as it is."""
    is_path = os.path.isdir(repo) or repo.startswith((".", "/", "~")) or "/" not in repo
    return os.path.abspath(os.path.expanduser(repo)) if is_path else repo
