"""A small container image, made of this machine's own bash, Python and a few tools."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import uv

_TOOLS = "bash cat chmod env grep head ls mkdir nohup rm setsid sleep touch yes"
_UNNEEDED = re.compile(r"test|site-packages|idlelib|ensurepip|lib2to3|config-.*")


def _standard_library():
    top = Path(sysconfig.get_path("stdlib"))
    parts = (part for part in top.iterdir() if not _UNNEEDED.fullmatch(part.name))
    files = (file for part in parts for file in (part, *part.rglob("*")))
    return [str(file) for file in files if file.suffix in (".py", ".so")]


def _roots(entry):
    entry.uid = entry.gid = 0
    return entry


def build(name, folder, env):
    python = Path(sys.executable).resolve()
    modules = _standard_library()
    programs = {f"bin/{tool}": shutil.which(tool) for tool in _TOOLS.split()} | {str(python): str(python)}
    native = [*programs.values(), uv.find_uv_bin(), *(module for module in modules if module.endswith(".so"))]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *native], text=True))
    with tarfile.open(folder / "image.tar", "w", dereference=True) as archive:
        for place, file in (programs | {file: file for file in {*modules, *libraries}}).items():
            archive.add(file, place, filter=_roots)
        link = tarfile.TarInfo("bin/python3")
        link.type, link.linkname = tarfile.SYMTYPE, str(python)
        archive.addfile(link)
    subprocess.run(
        ["podman", "import", "-q", "--change=ENV=PATH=/bin", folder / "image.tar", name], env=env, check=True
    )
