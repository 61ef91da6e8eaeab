import pytest

from opensrcer.code import symbols, syntax

TYPESCRIPT = """
export interface Shape { area(): number; sides: number }
export type Id = string;
enum Colour { Red, Green = 2 }
namespace geo { export abstract class Box<T> { size = 1; constructor(private lid: T) {} open() { const local = 1 } } }
export const make = <T,>(id: Id) => id;
"""
IN_TYPESCRIPT = (
    "Shape Shape.area Shape.sides Id Colour Colour.Red Colour.Green geo geo.Box geo.Box.size geo.Box.constructor"
    " geo.Box.constructor.lid geo.Box.open make"
)
CASES = {
    "a.py": (
        "LIMIT, FLOOR = 2, 1\nclass Box:\n  size: int\n  async def open(self):\n    local = 1\n    def inner(): ...\n",
        "LIMIT FLOOR Box Box.size Box.open Box.open.inner",
    ),
    "a.js": (
        """class Box { #size = 1; open() { let local } }
        const make = () => { function inner() {} }, LIMIT = 2;
        Box.prototype.shut = function () {};
        exports.version = 1;
        const api = { get() {}, put: () => {}, port: 1 };
        describe("boxes", () => { const local = 1 });""",
        "Box Box.#size Box.open make make.inner LIMIT Box.shut version api api.get api.put boxes",
    ),
    "a.ts": (TYPESCRIPT, IN_TYPESCRIPT),
    "a.tsx": (TYPESCRIPT + "function App() { return <b>hi</b> }", IN_TYPESCRIPT + " App"),
    "a.rs": (
        """mod geo { pub struct Box<T> { size: T } impl<T> Open for Box<T> { fn open(&self) { let local = 1; } } }
        enum Colour { Red } trait Open { fn open(&self); } const LIMIT: u8 = 2; macro_rules! make { () => {} }""",
        "geo geo.Box geo.Box.size geo.Box geo.Box.open Colour Colour.Red Open Open.open LIMIT make",
    ),
    "a.go": (
        """package geo
        type Box[T any] struct { w, h T }
        type Opener interface { Open() }
        const (A, B = 1, 2)
        func (b *Box[T]) Open() { var local int }
        func Make() {}""",
        "Box Box.w Box.h Opener Opener.Open A B Box.Open Make",
    ),
    "A.java": (
        "class Box { int w, h; Box() {} enum Colour { RED } record Lid(int size) {} void open() { int local; } }",
        "Box Box.w Box.h Box.Box Box.Colour Box.Colour.RED Box.Lid Box.Lid.size Box.open",
    ),
    "a.c": (
        """#define LIMIT 2
        struct box { int size; void (*shut)(void); };
        typedef int (*compare)(int, int);
        static char *names[2];
        char **open(struct box *b) { int local; }""",
        "LIMIT box box.size box.shut compare names open",
    ),
    "a.h": (
        """namespace geo { class GEO_EXPORT Box : public Base { int size GUARDED_BY(lock); void open(); ~Box() {} };
        template <class T> T& Lid<T>::get() const { int local; } using Id = int; }""",
        "geo geo.Box geo.Box.size geo.Box.open geo.Box.~Box geo.Lid.get geo.Id",
    ),
}


@pytest.mark.parametrize("path", CASES)
def test_definitions_in_each_language(path):
    source, expected = CASES[path]
    assert [symbol.qualified for symbol in symbols.symbols(path, source.encode())] == expected.split()


@pytest.mark.parametrize(
    ("path", "source", "lines"),
    [
        ("a.py", "x = 1  # not this\n# Why.\n@cache\ndef f():\n    pass\n\ny = 2\n", (2, 4, 5)),
        ("a.rs", "// Not this.\n\n/// Why.\n#[inline]\nfn f() {\n}\n", (3, 5, 6)),
        ("a.ts", "/**\n * Why.\n */\nexport const f = () => {\n}\n", (1, 4, 5)),
        ("a.go", "package a\ntype (\n\te int\n\t// Why.\n\tf int\n)\n", (4, 5, 5)),
        ("a.c", "#define f(x) \\\n  x\nint g;\n", (1, 1, 2)),
    ],
)
def test_a_definition_takes_in_its_comment_and_decorators(path, source, lines):
    (found,) = [symbol for symbol in symbols.symbols(path, source.encode()) if symbol.name == "f"]
    assert (found.first, found.line, found.last) == lines


@pytest.mark.parametrize(
    ("path", "source", "count"),
    [
        ("a.py", b"x = 1\n", 0),
        ("a.py", b"def f(:\n    pass\n", 1),
        ("a.c", b"int a = 1\nint f() { return 1 }\n", 2),
        ("a.go", b"\xef\xbb\xbfpackage a\r\n", 0),
        ("a.rb", b"def (", None),
        ("Makefile", b"(", None),
    ],
)
def test_syntax_errors_are_counted(path, source, count):
    assert syntax.errors(path, source) == count


def test_a_parse_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(syntax, "_PATIENCE_S", 0)
    assert syntax.errors("a.py", b"x = 1\n") is None
    assert symbols.symbols("a.py", b"x = 1\n") is None
