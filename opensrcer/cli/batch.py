"""`fix` with many issues."""

import os
import re
import sys
from argparse import Namespace
from datetime import datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

from dispatches import catalog
from opensrcer import environment, layers, views
from opensrcer.agent import prices, routing
from opensrcer.cli import client, follow, render, report
from opensrcer.cli.output import emit, read_text, say
from opensrcer.errors import UsageError
from opensrcer.forge import address
from opensrcer.home import Home
from opensrcer.settings import Settings

_BULLET = r"(?:(?:[-*+•\N{EN DASH}]|\d+[.)])\s+)?(?:\[[ xX]\]\s+)?"


def run(home: Home, args: Namespace, order: dict[str, Any]) -> int:
    settings = layers.load(home, os.environ, order["options"])
    for route in routing.routes(settings, "main") + routing.routes(settings, "review"):
        prices.Tariff(route, settings)  # An unknown model is refused now, and not by each fix in the night.
    supply = client.supply(home, github=True, model=settings.model)
    token = supply["keys"].get(environment.GITHUB_KEY, "")
    issues = [issue for word in args.issues for issue in _expand(word, args, settings, token)]
    if args.source:
        issues += listed(read_text(args.source), args.source, settings.github_url)
    budget = None if args.batch_budget is None else layers.dollars(args.batch_budget, "--batch-budget")
    order |= {"issues": issues, "batch_budget": budget, "until": _until(args.until), "dry_run": args.dry_run}
    batch = client.order(home, "/api/batches", order | supply)
    for name in batch["skipped"]:
        say(f"{name} is under way already, and is left out.", "yellow", file=sys.stderr)
    if args.dry_run:
        most = f"{len(batch['issues'])} would run, for at most {render.dollars(batch['most_usd'])}."
        emit(batch) if args.json else say("\n".join([*batch["issues"], most]))
        return 0
    ids = [summary["id"] for summary in batch["dispatches"]]
    if not args.json:
        say(f"Batch {batch['batch']}: {len(ids)} queued, for at most {render.dollars(batch['most_usd'])}.", "bold")
        ending = f"`opensrcer stop --batch {views.short(batch['batch'])}`" if args.detach else "Ctrl-C"
        say(f"It goes on if you close this terminal; {ending} stops it. `opensrcer report` shows how it went.", "dim")
    return _conclude(home, batch["batch"], ids, args)


def listed(text: str, source: str, github_url: str) -> list[str]:
    """The issues of a list, one a line. Bullets, comments, and words after an address are passed over."""
    issues = []
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub(rf"^{_BULLET}", "", line.strip())
        if not line.strip(",;") or line.startswith(("#", "//")):
            continue
        words = re.split(r"\s+#\s", re.sub(r"\[[^\]]*\]\(([^)]*)\)", r"\1", line))[0]
        first, *rest = (word.strip("\"'`.:") for word in re.split(r"[\s,;]+", words.strip(",; ")))
        try:
            for word in [first, *(word for word in rest if re.search(r"/issues/\d|\w/[\w.-]+#\d", word))]:
                address.issue(word, github_url)
                issues.append(word)
        except UsageError as error:
            raise UsageError(f"{source}, line {number}: {error}") from error
    return issues


def _expand(word: str, args: Namespace, settings: Settings, token: str) -> list[str]:
    """An issue; or, with --label or --limit, a repository's likeliest."""
    if not (args.label or args.limit) or re.search(r"#\d+$|/(issues|pull)/\d", word):
        try:
            address.issue(word, settings.github_url)
        except UsageError as error:
            raise UsageError(f"Issue {args.issues.index(word) + 1} of {len(args.issues)}: {error}") from error
        return [word]
    from opensrcer.cli.issues import likeliest

    fixed, limit = {s.subject for s in catalog.survey(Home().logs)[0] if s.outcome == "ready"}, args.limit or 10
    urls = [found.url for found in likeliest(word, args.label, limit + len(fixed), settings, token)]
    for url in (url for url in urls if url.lower() in fixed):
        say(f"{url} has a fix that is ready, and is left out.", "yellow", file=sys.stderr)
    return [url for url in urls if url.lower() not in fixed][:limit]


def _until(text: str | None) -> str:
    """A time of day is its next occurrence here; a duration counts from now."""
    if text is None:
        return ""
    now = datetime.now()
    try:
        if clock := re.fullmatch(r"(?i)(\d{1,2})(?::(\d\d))? ?([ap]m)|(\d{1,2}):(\d\d)", text.strip()):
            hour = int(clock[4]) if clock[4] else datetime.strptime(clock[1] + clock[3], "%I%p").hour
            moment = datetime.combine(now, time(hour, int(clock[2] or clock[5] or 0)))
            moment += timedelta(days=moment <= now)
        elif text.lower().endswith(tuple("smhd")):
            moment = now.astimezone() + timedelta(seconds=layers.seconds(text))
        else:
            moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise UsageError(f"--until takes a time such as 07:30, 6h or 2027-01-31T07:30; not {text!r}.") from error
    return moment.astimezone().isoformat()


def _conclude(home: Home, batch: str, ids: list[str], args: Namespace) -> int:
    left = [] if args.detach else list(ids)

    def detail(id: str) -> views.Detail:
        return views.detail(home.logs / f"{id}.log", attended=client.is_running(home))

    def watch() -> None:
        while left:
            follow.until_rest(home, left[0], follow.Screen(quiet=args.json, steps=False))
            if not args.json:
                say(report.row(detail(left[0])))
            del left[0]

    try:
        client.heed_ctrl_c()
        watch()
    except KeyboardInterrupt:
        client.post(home, "/api/stop?" + urlencode({"batch": batch}))
        watch()
    details = list(map(detail, ids))
    if args.json:
        emit(details)
    return int(not args.detach and any(each.outcome not in follow.DONE for each in details))
