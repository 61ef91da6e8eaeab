import pytest

from opensrcer.code.policy import Passage, may_hold_policy, passages


def found(path, text):
    return passages({path: text} if may_hold_policy(path) else {})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("CONTRIBUTING.md", "Code that a large language model\nwrote for you: tell us. AI-generated code is banned."),
        ("CONTRIBUTING", "If you used ChatGPT, please mention it."),
        ("README.md", "Pull requests written by an LLM will be closed."),
        ("README.rst", "We don\u2019t accept **AI-generated** patches."),
        ("AI_POLICY.md", "AI generated work is fine once a human has read it."),
        ("docs/community/llm-usage.rst", "Contributors must disclose any use of generative AI."),
        ("AGENTS.md", "Never open a pull request."),
        ("AGENTS.md", "Always add a disclosure that an AI agent took part."),
        (".github/pull_request_template.md", "- [ ] An AI tool made some of it"),
        (".github/PULL_REQUEST_TEMPLATE/fix.md", "Say which model, if an AI agent helped with this PR."),
        ("CODE_OF_CONDUCT.md", "Vibe coding gets you banned."),
    ],
)
def test_a_rule_is_found_with_its_line(path, text):
    (passage,) = found(path, f"{text}\n")
    assert passage == Passage(path, 1, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.md", "An AI assistant that reviews pull requests. Contributions are welcome!"),
        ("README.md", "## AI tools\n\nUse an LLM to call tools.\n\n## Contributing\n\nPatches are welcome."),
        ("README.md", "You are responsible for AI-generated images that you make with it."),
        ("CONTRIBUTING.md", "To add an LLM provider, you must write tests. See https://example.ai/policy."),
        ("docs/llm-usage.md", "# LLM usage\n\nUsing an LLM needs a key. You must not share it."),
        ("docs/policy.md", "The policy network is trained on AI-generated games."),
        ("AGENTS.md", "Run the tests. Do not open a pull request without them. Never disclose keys."),
        ("vendor/lib/CONTRIBUTING.md", "AI-generated code is banned."),
        ("docs/examples/CONTRIBUTING.md", "AI-generated code is banned."),
        ("ai_policy.py", "# AI-generated contributions are banned."),
    ],
)
def test_talk_of_ai_is_no_policy(path, text):
    assert found(path, text) == []


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("## Use of AI", "## Style"),
        ("Use of AI\n---------", "Style\n-----"),
        ("**AI**", "**Style**"),
        ("##\xa0AI", "## Style"),
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_section_comes_whole(start, end, save):
    section = f"{start}\n\nAI tools are welcome.\n\nBut a person opens the pull request."
    text = save(f"Thanks!\n\n{section}\n\n{end}\n\nUse tabs.\n")
    assert found("CONTRIBUTING.md", text) == [Passage("CONTRIBUTING.md", 3, section)]


def test_a_paragraph_brings_its_list_and_an_item_comes_alone():
    rules = "If you use AI, you must:\n\n- say so\n- test it"
    assert found("CONTRIBUTING.md", f"{rules}\n\nThanks.")[0].text == rules
    assert found("CONTRIBUTING.md", "- Use tabs.\n- No AI code is accepted.\n- Be kind.")[0].line == 2


def test_a_templates_comment_is_read_without_invisible_characters():
    (passage,) = found(".github/pull_request_template.md", "<!-- Disclose any use of AI.\u200b -->\n")
    assert passage.text == "Disclose any use of AI."
