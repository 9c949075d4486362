"""`lib.serve_agent`: a local MCP server through which an agent plays a study's episodes."""

import base64
import json
import os
import secrets
import shlex
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, Unpack

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lib.astra.ledger import Ledger
from lib.bridges.mcp import client
from lib.bridges.mcp.episodes import AgentEpisodes
from lib.core import typed
from lib.core.code_digest import keeping_digests
from lib.core.errors import UsageError
from lib.core.version import __version__
from lib.record.rows import AGENT
from lib.record.table import refresh_table
from lib.study.config import ModelKeywords, RunConfig, declared, read_config, shows_keywords
from lib.study.design import Design, read_design
from lib.study.recording import check_setup, configure
from lib.study.run import make_context
from lib.study.stopping import open_stop_flag, sigterm_as_exit

INSTRUCTIONS = (
    "You control a simulated robot. Call start to get the rules, the task and the first images, and then "
    "answer with one tool call at a time. When an episode ends, call start again, until none is left."
)
LEAST_TOKEN_CHARACTERS = 16
# An agent's own client decides these, out of our sight.
NOT_FOR_AGENTS = (*declared(ModelKeywords), "operator", "max_tokens", "workers", "scheduler", "in_flight")


@dataclass(frozen=True)
class AgentServer:
    """A running MCP server. Close it, or use it in a `with` block."""

    url: str
    token: str = field(repr=False)
    out: Path
    _finished: threading.Event = field(repr=False)
    _stack: ExitStack = field(repr=False)

    def commands(self) -> str:
        """The line to paste for Claude Code, for Codex, and for an agent that has only a shell."""
        server = {"type": "http", "url": self.url, "headers": {"Authorization": f"Bearer {self.token}"}}
        claude = [
            "claude",
            "--strict-mcp-config",
            "--mcp-config",
            json.dumps({"mcpServers": {"robot": server}}),
        ]
        settings = f'url="{self.url}",bearer_token_env_var="{client.TOKEN_VARIABLE}"'
        codex = [
            "codex",
            "-c",
            f"mcp_servers.robot={{{settings},startup_timeout_sec=30,tool_timeout_sec=300}}",
        ]
        token = f"{client.TOKEN_VARIABLE}={shlex.quote(self.token)}"
        return (
            f"Claude Code:\n  {shlex.join(claude)}\n"
            f"Codex:\n  {token} {shlex.join(codex)}\n"
            f"A shell, with a copy of {client.__file__}:\n"
            f"  {token} {client.URL_VARIABLE}={self.url} python3 client.py start\n"
            'Then tell the agent: "Call start, and play until no episode is left."'
        )

    def wait(self) -> None:
        """Serve until every episode has ended, or until Ctrl-C or SIGTERM, and then close."""
        with self, sigterm_as_exit():
            self._finished.wait()

    def close(self) -> None:
        """Stop serving. The same call of `lib.serve_agent` continues the study."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@shows_keywords
def serve_agent(agent: str | None = None, *, port: int = 0, **keywords: Unpack[RunConfig]) -> AgentServer:
    """Serve a study over MCP on 127.0.0.1, and print how to connect Claude Code, Codex or a shell to it.

    The agent gets the same packets, tools and limits as a model, and the same record is kept. The keywords
    that concern a model or workers are refused. docs/agents.md explains the rest.

    Args:
        agent: The agent's name in tables, such as "codex 0.150, gpt-6-astra".
        port: The port to listen on; by default any free one.

    Returns:
        The running server, with its `url`, its `token` and the run folder `out`. Call `wait()` on it to
        serve until every episode has ended, or `close()` to stop.
    """
    design, port = _read_design(agent, dict(keywords)), typed.whole("port", port, 0, 65_535)
    token = os.environ.get(client.TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < LEAST_TOKEN_CHARACTERS:
        raise UsageError(f"{client.TOKEN_VARIABLE} needs {LEAST_TOKEN_CHARACTERS} characters or more.")
    check_setup(design)
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: {error.strerror}.") from None
        stack.enter_context(design.folder.exclusive())
        configure(design)
        stack.enter_context(keeping_digests(*design.acting_objects))
        episodes = AgentEpisodes(design)
        stack.callback(refresh_table, design.folder)
        _run_policy_alone(design)
        stack.enter_context(_listening(_with_token(_application(episodes), token), listener))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = AgentServer(url, token, design.folder.path, episodes.finished, stack.pop_all())
    print(server.commands())
    return server


def _read_design(agent: str | None, keywords: dict[str, Any]) -> Design:
    if typed.is_blank(agent):
        raise UsageError("Name the agent and its model for the tables, such as agent='codex, gpt-6-astra'.")
    read_config(keywords)
    if stray := [name for name in NOT_FOR_AGENTS if not typed.is_blank(keywords.get(name))]:
        raise UsageError(
            f"An agent makes its own requests, one episode at a time, so {stray[0]} has no effect. Leave it "
            "out."
        )
    design = read_design(keywords | {"operator": "idle"})
    if not design.template.view.has("history"):
        raise UsageError("An agent keeps its own conversation, so its history cannot be withheld.")
    if design.conditions == ("policy",):
        raise UsageError("The policy alone has no operator: serve 'direct' or 'hybrid'.")
    return replace(design, operator=AGENT + typed.text("agent", agent))


def _run_policy_alone(design: Design) -> None:
    """Run the study's episodes of the condition "policy", which need no agent."""
    with open_stop_flag(design.folder) as stop_flag:
        context = make_context(design, Ledger(design.folder.path, 0), stop_flag)
        for setup in (each for case in design.cases() for each in case if each.condition == "policy"):
            context.run(setup, design.folder.plan(design.identity(setup), design.suite.control_hz).path)


def _application(episodes: AgentEpisodes) -> ASGIApp:
    async def list_tools(_context: Any, _parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=meaning, input_schema=schema)
                for name, (meaning, schema) in episodes.tools.items()
            ]
        )

    async def call_tool(_context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        content = await anyio.to_thread.run_sync(episodes.call, call.name, call.arguments or {})
        # No structured content goes with it, since clients are reported to drop the text or images then.
        return types.CallToolResult(content=[_block(each) for each in content])

    server = Server(
        "robot",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    return server.streamable_http_app(json_response=True, stateless_http=True)


def _block(content: str | bytes) -> types.ContentBlock:
    if isinstance(content, str):
        return types.TextContent(text=content.encode(errors="replace").decode())
    return types.ImageContent(data=base64.b64encode(content).decode(), mime_type="image/jpeg")


def _with_token(application: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        offered = dict(scope.get("headers", ())).get(b"authorization", b"")
        is_allowed = scope["type"] == "lifespan" or secrets.compare_digest(
            offered, f"Bearer {token}".encode()
        )
        answer = application if is_allowed else PlainTextResponse("The token is missing or wrong.", 401)
        await answer(scope, receive, send)

    return guarded


@contextmanager
def _listening(application: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """Serve `application` on a background thread during a `with` block. Closing waits for open calls."""
    server = uvicorn.Server(uvicorn.Config(application, log_config=None, ws="none"))
    thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
