"""`--version` and `completion`."""

from argparse import Namespace

from opensrcer.cli.output import emit


def version(args: Namespace) -> int:
    from importlib.metadata import version

    print("opensrcer", version("opensrcer"))
    return 0


def completion(args: Namespace) -> int:
    from argcomplete import shell_integration

    script = shell_integration.shellcode(["opensrcer"], shell=args.shell)
    emit({"script": script}) if args.json else print(script)
    return 0
