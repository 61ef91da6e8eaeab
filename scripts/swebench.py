"""Run SWE-bench instances under one total cap, and write predictions in the official format, with cost and verdict.

Usage: python -m scripts.swebench INSTANCES.jsonl PREDICTIONS.jsonl --total USD [--budget USD] [-- FLAGS OF `fix`]
Run it again to go on: what has been predicted is kept, and counts against the total. Nothing is published.
"""

import argparse
import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

OPENSRCER = Path(sys.executable).with_name("opensrcer")


def rows(path: Path) -> list[dict[str, Any]]:
    """A JSON list, or one JSON object a line."""
    text = path.read_text(encoding="utf-8-sig").strip()
    return json.loads(text) if text.startswith("[") else [json.loads(line) for line in text.split("\n") if line.strip()]


def fix(flags: list[str], text: str) -> Any:
    """Ctrl-C reaches `fix` too, which stops its dispatch and still reports what that cost."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    done = subprocess.run([OPENSRCER, "fix", "--json", *flags], input=text, stdout=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    answer = json.loads(done.stdout or "{}")
    if "id" not in answer:  # It has said why on standard error.
        sys.exit(1)
    return answer


def predict(instance: dict[str, Any], budget: float, flags: list[str]) -> dict[str, Any]:
    """The model is given the problem statement alone: no hints, no tests, and no later history."""
    place = ("--repo", instance["repo"], "--base", instance["base_commit"], "--local", "--file", "-")
    done = fix([*place, *flags, "--budget", f"{budget:.6f}"], instance["problem_statement"])
    return {
        "instance_id": instance["instance_id"],
        "model_name_or_path": f"opensrcer+{done['request']['options']['model']}",
        "model_patch": done["diff"],
        **{name: done[name] for name in ("cost_usd", "verdict", "outcome", "id")},
    }


def main() -> None:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--total", type=float, required=True, metavar="USD")
    parser.add_argument("--budget", type=float, default=2, metavar="USD")
    args, flags = parser.parse_args(words[:split]), words[split + 1 :]
    args.predictions.touch()
    done = {row["instance_id"]: row for row in rows(args.predictions)}
    for instance in (row for row in rows(args.instances) if row["instance_id"] not in done):
        if not sum(row["cost_usd"] for row in done.values()) + args.budget <= args.total:
            sys.exit(f"Stopped after {len(done)} instances: another could pass the total of ${args.total:g}.")
        row = done[instance["instance_id"]] = predict(instance, args.budget, flags)
        with args.predictions.open("a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)
        print(row["instance_id"], row["outcome"], row["verdict"], f"${row['cost_usd']:.2f}")
        if row["outcome"] == "stopped":
            sys.exit("Stopped on request.")


if __name__ == "__main__":
    main()
