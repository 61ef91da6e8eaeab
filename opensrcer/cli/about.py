"""`--version` and `completion`."""

from argparse import Namespace


def version(args: Namespace) -> int:
    from importlib.metadata import version

    print("opensrcer", version("opensrcer"))
    return 0


def completion(args: Namespace) -> int:
    from argcomplete import shell_integration

    print(shell_integration.shellcode(["opensrcer"], shell=args.shell))
    return 0
