"""What every run would otherwise do for itself before its first request, done once, before runs are forked."""

from importlib import import_module
from pathlib import Path

import msgspec

from dispatches import lines
from opensrcer.agent import model
from opensrcer.code import symbols
from opensrcer.code.tools import reading_tools
from opensrcer.crucible import detect
from opensrcer.crucible.files import Files, matches
from opensrcer.events.work import Note, Request
from opensrcer.git import Repo
from opensrcer.patch.tools import editing_tools
from opensrcer.workflow.supplies import Supplies

_LATE_IMPORTS = (
    "cryptography.hazmat.backends.openssl.backend",
    "encodings.idna",
    "encodings.utf_8_sig",
    "packaging.requirements",
    "opensrcer.layers",
    "opensrcer.sandbox.network",
    "uv",
    "yaml",
)


def preload() -> None:
    for module in _LATE_IMPORTS:
        import_module(module)
    lines.decode(lines.encode(Note("")))
    msgspec.json.Decoder(tuple[Supplies, Request])
    detect.Packages(Files({"a.py": "", "test_a.py": ""}, lambda _: b"")).main(["a.py"])
    for each in detect.ecosystems():
        for globs in (each.sources, each.config, f"{each.sources} {each.config}", each.tests, each.fixtures):
            matches("", globs)
    _ = [tool.schema for make in (reading_tools, editing_tools) for tool in make(Repo(Path()))]
    model.preload()
    symbols.preload()
