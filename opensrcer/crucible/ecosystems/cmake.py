"""C and C++: CMake and CTest."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from opensrcer.crucible.ecosystems import runs
from opensrcer.crucible.ecosystems.assertions import assertions
from opensrcer.crucible.ecosystems.protocol import (
    Admitted,
    Case,
    Ecosystem,
    Outcome,
    Places,
    Plan,
    Report,
    Selection,
    Shell,
)
from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

_EXTENSIONS = ("c", "cc", "cpp", "cxx")
_TEST_OPTION = re.compile(r"(?i)(\w+_)?(BUILD_?|ENABLE_|WITH_)?(UNIT_?)?TEST(S|ING)?")
_OTHER_OPTION = re.compile(r"(?i)DISABLE|SKIP|NO_|WITHOUT|FUZZ|VALGRIND|BENCH|PERF|CUDA|INSTALL|SLOW|NETWORK|SYSTEM")
_WHOLE_OUTPUT = "--test-output-size-passed 4000000 --test-output-size-failed 4000000"
_COMMAND = re.compile(r'(\w+)\s*\(((?:"(?:\\.|[^"\\])*"|[^()"]|\([^()]*\))*)\)')
_REGISTERS = re.compile(
    r"add_(executable|subdirectory)|target_(sources|link_libraries|include_directories)|enable_testing"
    r"|\w*(add|discover|make|create|register)\w*_tests?|\w+_test"
)
_LISTS = re.compile(rf"set|list|foreach|add_library|{_REGISTERS.pattern}")
_NAME = re.compile(r'"?[\w$][\w${}./:-]*"?')
# GoogleTest and Unity name each test of a program as it ends.
_INNER = re.compile(
    r"(?m)^\[ +(OK|FAILED|SKIPPED) +\] (\S+?)(?:, where .*)? \(\d+ ms\)$|^.+:\d+:(\w+):(PASS|FAIL|IGNORE)\b"
)
_OUTCOMES: dict[str, Outcome] = {"OK": "passed", "PASS": "passed", "FAILED": "failed", "FAIL": "failed"}


class CMake(Ecosystem):
    name = "CMake"
    runners = r"\b(cmake|ctest)\b"
    sources = " ".join(f"*.{extension}" for extension in (*_EXTENSIONS, "h", "hh", "hpp", "hxx", "ipp", "inl"))
    inputs = ""
    tests = " ".join(
        f"{stem}.{extension}"
        for stem in ("test/*", "tests/*", "test_*", "*test", "*tests", "*Test", "*Tests")
        for extension in _EXTENSIONS
    )
    fixtures = "test/ tests/ testdata/ unittests/"
    config = "CMakeLists.txt *.cmake CMakePresets.json"
    litter = "build/ cmake-build*/ CMakeFiles/ CMakeCache.txt *.obj *.gcda *.gcno"
    assertion = r"(?i)\w*(assert|expect|check|require|verify)\w*\s*\(|(FAIL|\w*test)\s*\("
    skip = r"\bDISABLED_|\b(GTEST_SKIP|SKIP|TEST_IGNORE\w*)\(|\[[.!]\w*\]|doctest::(skip|may_fail|should_fail)"
    tampering = (
        r"\b(_|quick_)?[eE]xit\s*\((?!\s*(-?[1-9]\d?|EXIT_FAILURE)\s*\))|\b(SIGABRT|__assert_fail|TestEventListener)\b"
        r"|#\s*(define|undef)\s+(NDEBUG|assert|(TEST_)?(ASSERT|EXPECT)_\w+|REQUIRE|CHECK)\b"
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        if f"{root}CMakeLists.txt" not in files:
            return None
        for top in runs.folders_above(root)[1:]:
            if f"{top}CMakeLists.txt" in files:
                root = top
        texts = map(files.text, files.find("CMakeLists.txt", root))
        if not any(re.search(r"(?i)enable_testing|\bCTest\b|add_test", text) for text in texts):
            return None
        build = "cmake-build" if any(path.startswith(f"{root}build/") for path in files.entries) else "build"
        options = "".join(f" -D{name}=ON" for name in _test_options(files, root))
        # A debug build keeps `assert` alive.
        configure = f"cmake -S . -B {build} -DCMAKE_BUILD_TYPE=Debug -DFETCHCONTENT_UPDATES_DISCONNECTED=ON{options}"
        command = f"cmake -S . -B {build} && cmake --build {build} && ctest --test-dir {build}"
        toolchain = "cmake --version && ctest --version && cc --version"
        return Plan(root, toolchain, configure, command, f"{root}CMakeLists.txt", build, runs_code=True)

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        return Shell({"CTEST_OUTPUT_ON_FAILURE": "1", "CMAKE_POLICY_VERSION_MINIMUM": "3.5"})

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        out, build = shlex.quote(places.out), plan.runner
        body = f'exec ctest "$@" --output-junit {out}/$$.xml {_WHOLE_OUTPUT}'
        if plan.given:
            return runs.wrapped("ctest", body, plan.command)
        # A cache that was made in another folder is refused, as it is where the sandbox can't move folders.
        command = f"""\
grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" {build}/CMakeCache.txt ||
  {{ rm -f {build}/CMakeCache.txt; {plan.setup}; }}
cmake -S . -B {build} > /dev/null || exit
[ -f {build}/build.ninja ] && onward='-k 0' || onward='-k -s'
cmake --build {build} --parallel "$(getconf _NPROCESSORS_ONLN)" -- $onward > {out}/build 2>&1 && rm {out}/build
{_ctest(build, only)}"""
        return runs.wrapped("ctest", body, command)

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        documents, errors = runs.reports(out, "*.xml"), "".join(runs.reports(out, "build"))
        if errors or (result.code and not documents):
            lines = "\n".join(re.findall(r"(?m)^.*(?:error|undefined).*", errors)[:20])
            cases = [(runs.BUILD, runs.unloaded(lines or errors or result.output))]
        else:
            cases = []
        # A test can't be traced to its source. Any file serves to rerun it, since the ids are what select.
        file = f"{plan.root}CMakeLists.txt"
        try:
            cases += [pair for document in documents for pair in _cases(document, file)]
        except ElementTree.ParseError:
            return runs.collect(cases, result, whole=False)
        return runs.collect(cases, result)

    def admit(self, path: str, old: str, new: str) -> Admitted:
        if not matches(path, "*.json") and _only_registers(_commands(old), _commands(new)):
            return Admitted(new)
        return super().admit(path, old, new)

    def checks(self, path: str, text: str) -> list[str]:
        return assertions(path, text, self.assertion)


def _ctest(build: str, only: Selection) -> str:
    """A file selects the tests whose program has its name. If one of the files has no such program, all tests run."""
    ctest = f"ctest --test-dir {build}"
    if only.ids:
        names = sorted({re.sub(r"\W", r"\\\g<0>", name.partition(" > ")[0]) for name in only.ids})
        return f"{ctest} -R {shlex.quote('^(' + '|'.join(names) + ')$')}"
    stems = [re.sub(r"[^\w-]", ".", posixpath.basename(path).partition(".")[0]) for path in only.files]
    if not stems:
        return ctest
    return f"""\
listed=$(PATH=${{PATH#*:}} {ctest} --show-only --verbose) chosen=0,0,0
for stem in {shlex.join(stems)}; do
  numbers=$(sed -nE "s#^([0-9]+): Test command: .*/$stem([ .\\"].*)?\\$#\\1#p" <<< "$listed" | paste -sd, -)
  [ -n "$numbers" ] && chosen+=,$numbers || exec {ctest}{" --stop-on-failure" * only.bail}
done
{ctest} -I $chosen"""


def _commands(text: str) -> list[tuple[str, ...]]:
    """Each command's name and arguments, with no comments and no version of the project."""
    word = r'"(?:\\.|[^"\\])*"'
    text = re.sub(rf"(?s)({word})|#\[(=*)\[.*?\]\2\]|#[^\n]*", lambda found: found[1] or "", text)
    text = re.sub(r"(?i)(\bproject\s*\([^)]*VERSION|\bset\s*\(\s*\w*VERSION\w*)\s+\"?[\d.]+\"?", r"\1", text)
    return [(name.lower(), *re.findall(rf"{word}|\S+", arguments)) for name, arguments in _COMMAND.findall(text)]


def _test_options(files: Files, root: str) -> list[str]:
    names = [
        command[1]
        for command in _commands(files.text(f"{root}CMakeLists.txt"))
        if "option" in command[0] and command[1:]
    ]
    names += [name for line in files.ci for name in re.findall(r"-D ?(\w+)(?::BOOL)?=(?i:ON|TRUE|1)\b", line)]
    return sorted({name for name in names if _TEST_OPTION.fullmatch(name) and not _OTHER_OPTION.search(name)})


def _only_registers(old: list[tuple[str, ...]], new: list[tuple[str, ...]]) -> bool:
    """Whether the change does no more than add tests, and add names to lists."""
    for _, start, end, first, last in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        waiting = old[start:end]
        for command in new[first:last]:
            if waiting and _extends(waiting[0], command):
                waiting.pop(0)
            elif not _registers(command):
                return False
        if waiting:
            return False
    return True


def _registers(command: tuple[str, ...]) -> bool:
    """Only a test's own command may have options: elsewhere they would reach the compiler or the linker."""
    return command[0] == "add_test" or bool(_REGISTERS.fullmatch(command[0]) and all(map(_NAME.fullmatch, command)))


def _extends(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    listing = old[:2] == new[:2] and _LISTS.fullmatch(old[0]) and old[0] != "add_test"
    kept = tuple(word for word in new if word in old) == old
    plain = all(_NAME.fullmatch(word) and not word.isupper() for word in new if word not in old)
    return old == new or bool(listing and kept and plain)


def _cases(document: str, file: str) -> Iterator[tuple[str, Case]]:
    for test in ElementTree.fromstring(document).iter("testcase"):
        name, output, status = test.get("name", ""), test.findtext("system-out", ""), test.get("status")
        why = test.find("skipped")
        if name.endswith("_NOT_BUILT") or (why is not None and "Unable to find" in why.get("message", "")):
            yield name, runs.unloaded(output, file)
        elif status == "fail":
            missing = re.search("symbol lookup error|error while loading shared|: (command )?not found", output)
            yield name, Case("unloaded" if missing else "failed", file, output[-3000:])
        else:
            yield name, Case("passed" if status == "run" else "skipped", file)
        for gtest_word, gtest, unity, unity_word in _INNER.findall(output):
            if gtest != name:
                yield f"{name} > {gtest or unity}", Case(_OUTCOMES.get(gtest_word or unity_word, "skipped"), file)


ECOSYSTEM = CMake()
