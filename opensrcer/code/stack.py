"""What a repository is made with, from the names of its files and the words in its manifests."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from opensrcer.code.syntax import language_of

_LANGUAGES = {
    name.lower(): name
    for name in (
        *("Python", "JavaScript", "TypeScript", "Rust", "Go", "Java", "C", "Ruby", "PHP", "Kotlin", "Swift", "Scala"),
        *("Dart", "Elixir", "Erlang", "Haskell", "OCaml", "Clojure", "Lua", "Perl", "R", "Julia", "Zig", "Nim"),
        *("Fortran", "Groovy", "Vue", "Svelte", "Solidity", "PowerShell", "SQL", "CUDA"),
    )
} | {"tsx": "TypeScript", "cpp": "C++", "csharp": "C#", "fsharp": "F#", "objc": "Objective-C", "bash": "Shell"}

_MARKERS = {
    "uv.lock": "uv",
    "poetry.lock": "Poetry",
    "Pipfile": "Pipenv",
    "setup.py": "setuptools",
    "requirements.txt": "pip",
    "tox.ini": "tox",
    "noxfile.py": "nox",
    "pytest.ini": "pytest",
    "package.json": "Node.js",
    "package-lock.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "Yarn",
    "bun.lock": "Bun",
    "deno.json": "Deno",
    "Cargo.toml": "Cargo",
    "go.mod": "Go modules",
    "pom.xml": "Maven",
    "build.gradle": "Gradle",
    "build.gradle.kts": "Gradle",
    "CMakeLists.txt": "CMake",
    "meson.build": "Meson",
    "configure.ac": "Autotools",
    "MODULE.bazel": "Bazel",
    "Makefile": "Make",
    "Gemfile": "Bundler",
    "composer.json": "Composer",
    "mix.exs": "Mix",
    "Dockerfile": "Docker",
}
_PYTHON = "Django Flask FastAPI Starlette SQLAlchemy Pydantic NumPy pandas torch pytest setuptools hatchling ruff mypy"
_JVM = "Spring-Boot Quarkus JUnit TestNG"
LIBRARIES = {
    **dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"), _PYTHON),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), _JVM),
    "package.json": "React Next Vue Svelte Angular Express Electron Vite webpack Jest Vitest Mocha Playwright ESLint",
    "Cargo.toml": "Tokio Serde Axum Actix clap",
    "go.mod": "Gin Cobra gRPC Testify",
    "Gemfile": "Rails RSpec Minitest",
    "composer.json": "Laravel Symfony PHPUnit",
}


def languages(names: Sequence[str]) -> list[str]:
    """Programming languages, the one with most files first. Those under one file in a hundred are left out."""
    counts: Counter[str] = Counter()
    for suffix, count in Counter(name[name.rfind(".") :] for name in names if "." in name).items():
        if suffix != ".h" and (language := _LANGUAGES.get(language_of(suffix) or "")):
            counts[language] += count
    if headers := sum(name.endswith(".h") for name in names):
        counts[max(("C", "C++", "Objective-C"), key=counts.__getitem__)] += headers
    return [language for language, count in counts.most_common(6) if count * 100 >= counts.total()]


def stack(names: Sequence[str], manifests: Mapping[str, str]) -> list[str]:
    """Build tools and well-known libraries of the root folder."""
    found = [_MARKERS[name] for name in names if name in _MARKERS]
    for name, text in manifests.items():
        words = set(re.findall(r"(?m)(?:^[ \t]*|[\"'/>@:.])([a-z]+(?:-boot)?)\b(?! [a-z])", text.lower()))
        found += [library for library in LIBRARIES[name].split() if library.lower() in words]
    return list(dict.fromkeys(found))
