"""`opensrcer issues`: open issues that are free to take, the likeliest first."""

import argparse
import os
from collections.abc import Sequence

from opensrcer import environment, layers
from opensrcer.cli.output import emit, say
from opensrcer.errors import UsageError
from opensrcer.forge import address, pick
from opensrcer.forge.github import GitHub
from opensrcer.home import Home
from opensrcer.settings import Options


def run(args: argparse.Namespace) -> int:
    settings = layers.load(Home(), os.environ, {})
    token = environment.keys(os.environ, settings.github_url).get(environment.GITHUB_KEY, "")
    found = likeliest(args.repo, args.label, args.limit, settings, token)
    if args.json:
        emit(found)
        return 0
    for issue in found:
        say(f"#{issue.number} {issue.title}", "bold")
        say(f"  {issue.why}\n  {issue.url}")
    if not found:
        say(f"No open issue {'with those labels ' if args.label else ''}is free to take.")
    return 0


def likeliest(repo: str, labels: Sequence[str], limit: int, options: Options, token: str) -> list[pick.Candidate]:
    found = address.repo(repo, options.github_url)
    if not found.slug:
        raise UsageError(f"{found.url} is not on your GitHub host, {options.github_url}. Set github_url to its host.")
    return pick.likeliest(GitHub(found.slug, options, token), labels, limit)
