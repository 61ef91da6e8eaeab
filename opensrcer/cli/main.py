"""The `opensrcer` command. Exit codes: 0 the job was done, 1 it was not, 2 wrong usage."""

import io
import os
import sys
from importlib import import_module

from opensrcer.cli import parser
from opensrcer.cli.output import emit, say
from opensrcer.errors import Refusal, UsageError


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # A terminal that is not UTF-8 lacks some characters.
    args = parser.parse(sys.argv[1:])
    module, _, function = args.handler.partition(":")
    try:
        if sys.platform == "win32":
            raise Refusal("Native Windows is not supported. Run `wsl --install`, then install opensrcer inside WSL.")
        return int(getattr(import_module(f"opensrcer.cli.{module}"), function or "run")(args))
    except KeyboardInterrupt:
        if args.json:
            emit({"error": "Interrupted."})
        return 130
    except BrokenPipeError:  # As with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Refusal, OSError) as error:
        is_file = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if is_file and isinstance(error, OSError) else str(error)
        say(f"opensrcer: {message}", "red", file=sys.stderr)
        if args.json:
            emit({"error": message})
        return 2 if isinstance(error, UsageError) else 1
