"""Each kind of clue leads to its file and its function, in each language."""

import json
import subprocess

import pytest

from opensrcer.code.locate import locate, rank
from opensrcer.code.locate.source import Source, kind
from opensrcer.git import Repo
from tests.support import OPENSRCER, clean_env, make_repo, write

FILES = {
    "shop/cart.py": (
        "from shop.money import round_cents\n\n\n"
        "class Cart:\n"
        "    def add(self, item):\n"
        "        if item.quantity < 1:\n"
        '            raise ValueError("nothing can be put in twice over")\n'
        "        self.items.append(item)\n\n"
        "    def total(self):\n"
        "        return round_cents(sum(item.price for item in self.items))\n"
    ),
    "shop/money.py": (
        "def symbol(currency):\n    return SYMBOLS[currency]\n\n\n"
        "def round_cents(amount):\n"
        '    """Halves go to the even neighbour, as bankers do."""\n'
        "    return round(amount, 2)\n"
    ),
    "shop/mail.py": (
        "def connect(host):\n    return SMTP(host)\n\n\ndef send(message):\n    connect(HOST).send(message)\n"
    ),
    "web/basket.js": "export function open() {}\n\nexport const drawBadge = (count) => {\n  return count;\n};\n",
    "server/route.go": "package server\n\nfunc New() {}\n\nfunc (r *Router) Match(path string) {\n\tr.tree[0]()\n}\n",
    "core/src/stock.rs": (
        "pub struct Stock;\n\nimpl Stock {\n    pub fn reserve(&self) {\n        self.n.unwrap();\n    }\n}\n"
    ),
    "src/main/java/shop/Tax.java": (
        "class Tax {\n  int rate;\n  public int levy(int net) {\n    return net / rate;\n  }\n}\n"
    ),
    "tests/test_money.py": (
        "from shop.money import round_cents\n\n\ndef test_round_cents():\n    assert round_cents(1)\n"
    ),
    "README.md": "# Shop\n\nHow to instal it.\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Repo(make_repo(tmp_path_factory.mktemp("shop"), FILES))


TRACEBACK = (
    'It crashes\n\nTraceback (most recent call last):\n  File "/usr/lib/site-packages/app/money.py", line 1, in main\n'
    '  File "/usr/lib/site-packages/shop/mail.py", line 2, in connect\nOSError\n'
)
CLUES = {
    "symbol": ("`round_cents` is off by one", "shop/money.py", 5, "round_cents"),
    "method": ("Wrong sum\n\nCart.total() is too low.", "shop/cart.py", 10, "Cart.total"),
    "words": ("Halves are rounded as bankers would", "shop/money.py", 5, "round_cents"),
    "message": ("Odd failure\n\nValueError: nothing can be put in twice over", "shop/cart.py", 5, 'has "'),
    "link": ("A slip\n\nhttps://example.com/o/r/blob/main/shop/mail.py#L6", "shop/mail.py", 6, "line 6"),
    "python": (TRACEBACK, "shop/mail.py", 2, "stack trace"),
    "windows": (TRACEBACK.replace("/", "\\").replace("\n", "\r\n"), "shop/mail.py", 2, "stack trace"),
    "node": ("Boom\n\nTypeError\n    at drawBadge (/app/web/basket.js:4:3)", "web/basket.js", 4, "stack trace"),
    "go": ("Boom\n\npanic: oh\n\t/home/me/x/server/route.go:6 +0x1d", "server/route.go", 6, "stack trace"),
    "rust": ("Boom\n\nthread 'main' panicked at core/src/stock.rs:5:9:", "core/src/stock.rs", 5, "stack trace"),
    "java": ("Boom\n\n\tat shop.Tax.levy(Tax.java:4)", "src/main/java/shop/Tax.java", 4, "stack trace"),
    "docs": ("Typo in README.md: instal", "README.md", 1, "named"),
}


@pytest.mark.parametrize("clue", CLUES)
def test_a_clue_leads_to_its_place(shop, clue):
    text, path, line, why = CLUES[clue]
    best = locate(shop, text)[0]
    assert (best.path, best.line) == (path, line)
    assert why in best.why


def test_line_ends_and_terminal_colours_change_nothing(shop):
    coloured = TRACEBACK.replace('"/usr', '\x1b[35m"/usr').replace("line 2", "line \x1b[1;35m2\x1b[0m")
    assert locate(shop, coloured) == locate(shop, TRACEBACK.replace("\n", "\r")) == locate(shop, TRACEBACK)


def test_scores_are_chances_in_order_and_a_vague_issue_gets_a_low_one(shop):
    hits = locate(shop, CLUES["symbol"][0])
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert len({hit.path for hit in hits}) == len(hits) > 2
    assert 0.8 < scores[0] <= sum(scores) < 1.01
    assert locate(shop, "Something is odd\n\nIt should return more.")[0].score < 0.5
    assert locate(shop, CLUES["symbol"][0], 1) == hits[:1]


@pytest.mark.parametrize("text", ["", " \n", "zzyzx qwfp", "<!-- round_cents -->", "日本語"])
def test_nothing_found_is_an_empty_list(shop, text):
    assert locate(shop, text) == []


def test_suspicion_spreads_to_a_helper_and_to_a_neighbour(tmp_path):
    alike = {
        path: f"def {name}(total):\n    return total\n"
        for path, name in {"a/far.py": "do_this", "shop/near.py": "do_that", "z/used.py": "trim_down"}.items()
    }
    folder = make_repo(tmp_path, alike | {"shop/cart.py": "def check_out(total):\n    return trim_down(total)\n"})
    hits = locate(Repo(folder), "`check_out` gives an odd total")
    assert [hit.path for hit in hits] == ["shop/cart.py", "z/used.py", "shop/near.py", "a/far.py"]
    assert "defines trim_down, which shop/cart.py uses" in hits[1].why


def test_a_folder_that_the_issue_never_mentions_counts_against_a_file(tmp_path):
    folder = make_repo(tmp_path, dict.fromkeys(["db/a_oracle/rows.py", "db/rows.py"], "def fetch_row(): ...\n"))
    assert locate(Repo(folder), "fetch_row is slow")[0].path == "db/rows.py"
    assert locate(Repo(folder), "fetch_row is slow on Oracle")[0].path == "db/a_oracle/rows.py"


def test_only_visible_text_is_read(tmp_path):
    folder = make_repo(tmp_path / "r", {".gitignore": "ignored.py\n", "gone.py": "canary", "a.bin": b"\0canary"})
    write(tmp_path, {"outside.py": "canary", "r/ignored.py": "canary", "r/.env": "canary", "r/gone.py": None})
    write(folder, {"bundle.js": "canary();" * 9000, "néw.py": b"canary = 'caf\xe9'"})
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    assert [hit.path for hit in locate(Repo(folder), "canary in .env")] == ["néw.py"]


def test_of_a_huge_repository_the_likeliest_part_is_read(shop, monkeypatch):
    monkeypatch.setattr(rank, "_PROGRAM_BYTES", 200)
    assert [hit.path for hit in locate(shop, "`drawBadge` is blank")] == ["web/basket.js"]


@pytest.mark.parametrize("piece", ["a", "a.", "a/", "at ", "<!--", "\n", " ", "`", '"""', "/* ", "impl<", "f(", "a b "])
def test_ruinous_text_does_not_hang(tmp_path, piece):
    text = "needle\n" + (piece * 400 + "\n") * 100
    folder = make_repo(tmp_path, {"a.rs": text + "\n" * 999, "b.py": "needle"})
    assert "b.py" in [hit.path for hit in locate(Repo(folder), text)]


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("a.c", "static char *\nskip(char *s)\n{\n  if (s) {\n    call(s);\n  }\n}\n", [("", "skip")]),
        ("a.cpp", "int Reader::next(int n) const {\n}\n", [("Reader", "next")]),
        ("a.ts", "export class A {\n  async run(x: T): Promise<void> {\n  }\n}\n", [("", "A"), ("A", "run")]),
        ("a.rs", "impl<T> Show for B<T> {\n    pub(crate) fn show() {}\n}\n", [("", "B"), ("B", "show")]),
        (
            "a.py",
            "LIMIT = 1\nclass C:\n    def f(): ...\ndef g(): ...\n",
            [("", "LIMIT"), ("", "C"), ("C", "f"), ("", "g")],
        ),
    ],
)
def test_definitions_are_found_with_their_owners(path, text, found):
    assert [(each.owner, each.name) for each in Source(path, text).definitions] == found


def test_files_are_told_apart_by_their_paths():
    paths = ["pkg/test/client.py", "a/b_test.go", "src/a.spec.ts", "vendor/x.go", "examples/a.py", "setup.cfg"]
    assert list(map(kind, paths)) == ["program", "test", "test", "aside", "aside", "other"]


def test_the_command(shop, tmp_path):
    def run(text, *args):
        command = [OPENSRCER, "locate", "--repo", shop.tree, *args]
        return subprocess.run(command, input=text, env=clean_env(tmp_path), capture_output=True)

    best = json.loads(run("\ufeffround_cents is off\r\n".encode(), "--json").stdout)[0]
    assert (best["path"], list(best)) == ("shop/money.py", ["path", "line", "score", "why"])
    assert b"shop/money.py:5" in run(b"round_cents is off").stdout
    nothing, unreadable = run(b"zzyzx", "--json"), run("round_cents".encode("utf-16"))
    assert (nothing.returncode, json.loads(nothing.stdout)) == (0, [])
    assert (unreadable.returncode, b"UTF-16" in unreadable.stderr) == (2, True)
