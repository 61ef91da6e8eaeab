import pytest

from opensrcer.code import definitions, syntax
from opensrcer.tool import Span, ToolError
from tests.support import write

BOX = '''\
class Box:
    """Call open to open it."""

    @logged
    def open(self):
        self.ajar = True

        def creak(): ...


def use(box):
    # open it
    return f"{box.open()}", "open"
'''
LID = "class Lid:\n    def open(self): ...\n"


@pytest.fixture
def tools(tools_for):
    return tools_for({"shop/box.py": BOX, "shop/lid.py": LID, "README.md": "# Shop\nopen daily\n"})


def test_definitions_are_found_in_source_before_tests(tools):
    write(tools.tree, {"a_test.py": "def open(): ...\n"})
    assert tools("find_definition", name="open").splitlines() == [
        "shop/box.py",
        "  5-8 in Box: def open(self):",
        "shop/lid.py",
        "  2 in Lid: def open(self): ...",
        "a_test.py",
        "  1: def open(): ...",
    ]


@pytest.mark.parametrize(
    "name", ["Box.open", "Box::open()", "shop.box.Box.open", "box.open", "Box#open(int)", "(*Box).open", "Box<T>::open"]
)
def test_a_name_may_be_qualified(tools, name):
    assert tools.output("find_definition", name=name).shown == [Span("shop/box.py", 5, 5)]


def test_a_name_need_not_be_ascii(tools_for):
    assert tools_for({"a.py": "def café(): ...\n"})("find_definition", name="café") == "a.py\n  1: def café(): ..."


def test_rust_items_in_a_macro_are_definitions_but_a_template_is_not(tools_for):
    source = "cfg_net! {\n    pub fn dial() {\n    }\n}\nfn make() {\n    quote! {\n        fn dial() {}\n    }\n}\n"
    assert tools_for({"a.rs": source})("find_definition", name="dial") == "a.rs\n  2-3: pub fn dial() {"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("find_references", {"name": "open"}),
        ("outline", {"path": "shop/box.py"}),
        ("search", {"pattern": "open"}),
        ("glob", {"pattern": "*.py"}),
        ("list_directory", {}),
    ],
)
def test_an_offset_past_the_end_does_not_read_as_nothing_found(tools, tool, arguments):
    with pytest.raises(ToolError, match=r"past the end\. Results in all: [1-9]"):
        tools(tool, **arguments, offset=2**63 - 1)


def test_attributes_and_locals_count_only_when_nothing_else_does(tools):
    assert tools("find_definition", name="ajar") == "shop/box.py\n  6 in Box.open: self.ajar = True"
    write(tools.tree, {"new.py": "def ajar(): ...\n"})
    assert tools("find_definition", name="ajar") == "new.py\n  1: def ajar(): ..."


def test_one_symbol_is_read_whole(tools):
    assert tools.output("read_symbol", name="Box.open").shown == [Span("shop/box.py", 4, 8)]
    assert tools("read_symbol", name="Box.open.creak") == "shop/box.py\n8\t        def creak(): ..."
    assert tools("read_symbol", name="open", path="shop/lid.py") == "shop/lid.py\n2\t    def open(self): ..."
    assert "choose by path" in tools("read_symbol", name="open")


def test_a_body_is_preferred_to_its_declaration_and_a_class_to_its_constructor(tools_for):
    tools = tools_for({"a.h": "int f(void);\n", "a.c": "int f(void) {\n}\n", "B.java": "class B {\n B() {}\n}\n"})
    assert tools.output("read_symbol", name="f").shown == [Span("a.c", 1, 2)]
    assert tools.output("read_symbol", name="B").shown == [Span("B.java", 1, 3)]


def test_references_leave_out_definitions_comments_and_strings(tools):
    assert tools("find_references", name="open").splitlines() == [
        "shop/box.py",
        '  13 in use: return f"{box.open()}", "open"',
        "README.md",
        "  2 (text match): open daily",
    ]


def test_outline(tools):
    assert tools("outline", path="shop/box.py").splitlines() == [
        "1-8: class Box:",
        " 5-8: def open(self):",
        "  8: def creak(): ...",
        "11-13: def use(box):",
    ]


def test_a_long_outline_is_paged(tools_for):
    tools = tools_for({"a.py": "".join(f"v{number} = 1\n" for number in range(401))})
    assert tools("outline", path="a.py").endswith("pass offset=400.]")
    assert tools("outline", path="a.py", offset=400) == "401: v400 = 1"


def test_uncommitted_edits_are_seen(tools):
    write(tools.tree, {"shop/lid.py": "\n" + LID.replace("open", "lift"), "shop/box.py": None})
    assert tools.output("find_definition", name="lift").shown == [Span("shop/lid.py", 3, 3)]
    assert tools("find_definition", name="Box").startswith("No match for Box.")


def test_another_language_or_a_miss_falls_back_and_says_so(tools):
    write(tools.tree, {"crate.rb": "class Crate\n  def self.open\n  end\nend\nCrate.open\n"})
    assert "crate.rb\n  2 (text match from git grep; not parsed): def self.open" in tools(
        "find_definition", name="open"
    )
    assert tools("outline", path="crate.rb").startswith("This file was not parsed. git grep")
    assert "1: class Crate" in tools("outline", path="crate.rb")
    for tool in ("find_definition", "read_symbol"):
        assert tools(tool, name="logged").endswith("Text matches from git grep:\nshop/box.py\n  4: @logged")


@pytest.mark.parametrize(
    "source",
    [
        "function f(){};" + "var a=f(1),b={c:function(){return a}};" * 8_000,
        "function f(){};x=" + "[\n" * 100_000,
        "function f(){};" + "function g(){\n" * 3_000 + "}" * 3_000,
        "function f(){};" + "}{)(<`'\n" * 5_000,
    ],
    ids=["minified", "unclosed", "nested", "noise"],
)
def test_awkward_files_give_short_answers(tools_for, source, monkeypatch):
    monkeypatch.setattr(syntax, "_PATIENCE_S", 0.2)
    tools = tools_for({"a.js": source})
    answers = [
        tools("outline", path="a.js"),
        *(tools(tool, name="f") for tool in ("find_definition", "find_references")),
    ]
    assert all("a.js" in answer or "function f" in answer for answer in answers)
    assert max(map(len, answers)) < 100_000


def test_a_definition_that_a_syntax_error_hides_is_found_as_text(tools_for):
    tools = tools_for({"a.ts": "const text = `open ${\nexport type Lost = {\n"})
    assert "2 (text match from git grep; not parsed): export type Lost" in tools("find_definition", name="Lost")


def test_refusals(tools, monkeypatch):
    with pytest.raises(ToolError, match="Give a name"):
        tools("find_definition", name=" ")
    monkeypatch.setattr(definitions, "_PATIENCE_S", -1)
    with pytest.raises(ToolError, match="too many to parse"):
        tools("find_definition", name="open")
