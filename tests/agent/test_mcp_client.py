import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from opensrcer.agent.approvals import Waiting
from opensrcer.agent.tools.mcp_client import server_tools
from opensrcer.events.conversation import ApprovalAnswered, ApprovalAsked
from opensrcer.events.work import Note
from opensrcer.settings import McpServer, Settings
from opensrcer.tool import ToolError
from tests.standins.model import KEY, call
from tests.support import running_journal

COMMAND = [sys.executable, str(Path(__file__).parent / "fixtures/mcp_server.py")]


def test_a_stdio_server_is_asked_about_gets_no_key_and_ends_with_the_run(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    settings = Settings(mcp_servers={"my server": McpServer(COMMAND, env={"ITS_OWN": "1"})})
    with server_tools(running_journal(tmp_path), settings) as tools:
        run = rig([call("mcp__my_server__add", a=1, b=2), "The end."], tools=tools)
        with pytest.raises(Waiting):
            run.agent.run()
        run.resume(ApprovalAnswered(run.journal.last(ApprovalAsked).id, True)).run()
        assert run.results == ["3"]
        pid, folder, environment = tools[-1]({}).text.split(" ", 2)
        assert (folder, "ITS_OWN" in environment, KEY in environment) == (str(tmp_path / "home"), True, False)
    assert not psutil.pid_exists(int(pid))


def test_a_server_that_dies_or_hangs_costs_one_call(tmp_path):
    settings = Settings(mcp_servers={"s": McpServer(COMMAND)}, idle_timeout=2)
    with server_tools(running_journal(tmp_path), settings) as (add, die, hang, *_):
        for fault in (die, hang):
            with pytest.raises(ToolError, match="The MCP server s failed"):
                fault({})
            assert add({"a": 1, "b": 2}).text == "3"
        with pytest.raises(ToolError, match="integer"):
            add({"a": "one", "b": 2})


def test_bad_arguments_do_not_restart_a_server_and_long_names_stay_apart(tmp_path):
    with server_tools(running_journal(tmp_path), Settings(mcp_servers={"s" * 70: McpServer(COMMAND)})) as tools:
        assert [len(tool.name) for tool in tools] == [53] * 5
        named = {tool.description: tool for tool in tools}
        before = named["surroundings"]({}).text
        with pytest.raises(ToolError, match="Give a colour"):
            named["picky"]({})
        assert named["surroundings"]({}).text == before


def test_an_http_server_works_until_it_dies(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        process = subprocess.Popen([*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()])
    try:
        with server_tools(running_journal(tmp_path), Settings(mcp_servers={"s": McpServer(url=url)})) as tools:
            add, die, *_ = tools
            assert add({"a": 2, "b": 2}).text == "4"
            for tool in (die, add):
                with pytest.raises(ToolError, match="The MCP server s failed"):
                    tool({})
    finally:
        process.kill()
        process.wait()


def test_a_server_that_cannot_start_is_noted_and_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("opensrcer.agent.tools.mcp_client.START_S", 0.3)
    commands = {"missing": [str(tmp_path / "nothing")], "exits": ["true"], "silent": ["sort"], "empty": []}
    journal = running_journal(tmp_path)
    with server_tools(journal, Settings(mcp_servers={name: McpServer(it) for name, it in commands.items()})) as tools:
        assert tools == []
    assert sorted(note.text.split()[3] for note in journal.all(Note)) == sorted(commands)
