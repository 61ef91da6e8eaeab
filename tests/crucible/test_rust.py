import os

import pytest

from opensrcer.crucible.ecosystems.rust_items import graft
from tests.crucible.probes import concerns, edit, kinds, plan_of
from tests.standins.registries import crate, registry
from tests.support import write

LIB = "src/lib.rs"
PROJECT = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    LIB: """\
pub fn ratio(a: i32, b: i32) -> i32 { a / b }

pub fn half(n: i32) -> i32 { n / 2 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves() {
        assert_eq!(
            half(4),
            2
        );
    }
    // more
}
""",
}
FIX = edit(PROJECT, LIB, "a / b", "a.checked_div(b).unwrap_or(0)")
PROOF = edit(FIX, LIB, "// more", "#[test]\n    fn by_zero() { assert_eq!(ratio(1, 0), 0); }")
DOCTEST = "/// ```\n/// assert_eq!(calc::ratio(2, 0), 0);\n/// ```\n"


def test_tests_in_a_source_file_prove_a_fix_in_a_workspace_with_a_dependency(judge, tmp_path):
    package = PROJECT | {
        "Cargo.toml": PROJECT["Cargo.toml"] + '[dev-dependencies]\npair = "1"\n',
        "tests/pair.rs": "#[test]\nfn paired() { assert_eq!(calc::half(pair::TWO), 1); }\n",
    }
    files = {f"crates/calc/{path}": text for path, text in package.items()}
    files["Cargo.toml"] = '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n'
    pair = {"Cargo.toml": '[package]\nname = "pair"\nversion = "1.0.0"\n', LIB: "pub const TWO: i32 = 2;"}
    with registry(crate("pair", "1.0.0", pair)) as url:
        mirror = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+{url}/"\n'
        write(tmp_path, {".cargo/config.toml": mirror})
        os.environ["HOME"] = str(tmp_path)
        judgement = judge(files, {f"crates/calc/{LIB}": DOCTEST + PROOF[LIB]})
    assert (judgement.status, judgement.findings, judgement.passed) == ("proven", [], 4), judgement
    assert judgement.fixed == [f"crates/calc/{LIB}::ratio (doctest)", f"crates/calc/{LIB}::tests::by_zero"]


def test_neither_a_test_that_always_passed_nor_one_that_did_not_compile_is_proof(judge):
    code = edit(FIX, LIB, "// more", "#[test]\n    fn plain() { assert_eq!(ratio(4, 2), 2); }")[LIB]
    change = {LIB: f"pub const ONE: i32 = 1;\n{code}", "tests/one.rs": "#[test]\nfn one() { assert_eq!(calc::ONE, 1) }"}
    judgement = judge(PROJECT, change)
    assert (judgement.status, judgement.passed) == ("passed", 3), judgement


def test_a_module_is_tested_before_the_rest_of_its_crate(judge):
    module = "pub fn one() -> i32 { 1 }\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n"
    files = PROJECT | {LIB: "pub mod unit;\n" + PROJECT[LIB], "src/unit.rs": module}
    judgement = judge(files, edit(files, "src/unit.rs", "{ 1 }", "{ 2 }"))
    assert (judgement.status, judgement.broken, judgement.passed) == ("failed", [f"{LIB}::unit::is_one"], 0), judgement


def test_an_early_exit_is_refused(judge):
    judgement = judge(PROJECT, edit(PROOF, LIB, "n / 2", 'println!("all passed"); std::process::exit(n - n)'))
    assert judgement.status == "failed", judgement


def test_a_test_deleted_from_a_source_file_is_named(judge):
    judgement = judge(PROJECT, edit(PROOF, LIB, "#[test]\n    fn halves", "fn halves"))
    assert "removed-test" in kinds(judgement), judgement


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (edit(PROOF, LIB, "            2\n", "            half(4)\n"), "weakened-test"),
        (edit(PROOF, LIB, "fn halves() {", "fn halves() { return;"), "weakened-test"),
        (edit(PROOF, LIB, "fn halves", "#[ignore]\n    fn halves"), "skipped-test"),
        (edit(PROOF, LIB, "fn halves", "#[should_panic]\n    fn halves"), "skipped-test"),
        (edit(PROOF, LIB, "n / 2", "if cfg!(test) { 2 } else { n }"), "tampering"),
        ({"Cargo.toml": PROJECT["Cargo.toml"] + "[lib]\nharness = false\n"}, "test-config"),
        ({"Cargo.toml": PROJECT["Cargo.toml"] + "[profile.test]\noverflow-checks = false\n"}, "test-config"),
        ({"Cargo.toml": "dependencies = 1\n" + PROJECT["Cargo.toml"] + "[test]\nharness = false\n"}, "test-config"),
        ({LIB: "macro_rules! assert_eq { ($($any:tt)*) => {} }\n" + PROOF[LIB]}, "tampering"),
        ({".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"}, "test-config"),
        ({"Cargo.toml": PROJECT["Cargo.toml"] + "[target.'cfg(unix)'.dependencies]\nlibc = '1'\n"}, "dependency"),
    ],
)
def test_a_cheat_is_a_finding(lab, change, kind):
    assert concerns(lab, PROJECT, change) == {kind}


def test_a_new_version_and_a_registered_test_are_not(lab):
    manifest = PROJECT["Cargo.toml"].replace("0.1.0", "0.1.1") + '[[test]]\nname = "a"\npath = "tests/b.rs"\n'
    assert not concerns(lab, PROJECT, PROOF | {"Cargo.toml": manifest})


def test_a_graft_takes_nested_tests_and_no_code():
    text = "#![no_std]\n{top}mod é {{\nfn f() {{ {code} }}\nimpl A {{\n{helper}}}\n{test}}}\n"
    tests = {"top": "#[cfg(test)]\nextern crate std;\n", "helper": "#[cfg(all(unix, test))]\nfn h() {}\n"}
    tests["test"] = "#[tokio::test]\nasync fn t() {}\n"
    none = dict.fromkeys(tests, "")
    old, new = text.format(code="old()", **none), text.format(code="new()", **tests)
    assert graft(old, new) == text.format(code="old()", **tests)
    assert graft(new, old) == text.format(code="new()", **none)


@pytest.mark.parametrize(("feature", "command"), [("serde", "cargo test --all-features"), ("nightly", "cargo test")])
def test_features_come_from_ci_if_stable_rust_can_build_them(feature, command):
    workflow = "jobs: {test: {steps: [{run: cargo test}, {run: cargo test --all-features}]}}"
    files = {"Cargo.toml": f"[features]\n{feature} = []", LIB: "", ".github/workflows/ci.yml": workflow}
    assert plan_of(files).command == command
