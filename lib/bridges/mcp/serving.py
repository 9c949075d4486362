"""`lib.serve_agent`: a local MCP server through which an agent plays a study's episodes."""

import base64
import json
import os
import secrets
import shlex
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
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
from lib.record.folder import RunFolder
from lib.record.rows import AGENT
from lib.record.table import refresh_table
from lib.study.cells import Vary, read_sweep
from lib.study.config import ModelKeywords, RunConfig, declared, read_config, shows_keywords
from lib.study.design import Design
from lib.study.planning import Planned, Study
from lib.study.recording import check_setup
from lib.study.run import make_context, record_episodes
from lib.study.stopping import open_stop_flag, sigterm_as_exit
from lib.study.validation import read_design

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
def serve_agent(
    agent: str | None = None, *, port: int = 0, vary: Vary | None = None, **keywords: Unpack[RunConfig]
) -> AgentServer:
    """Serve a study over MCP on 127.0.0.1, and print how to connect Claude Code, Codex or a shell to it.

    The agent gets the same packets, tools and limits as a model, and the same record is kept. The keywords
    that concern a model or workers are refused. docs/agents.md explains the rest.

    Args:
        agent: The agent's name in tables, such as "codex 0.150, gpt-6-astra".
        port: The port to listen on; by default any free one.
        vary: As for `lib.sweep`, to serve the episodes of every combination, such as several suites.

    Returns:
        The running server, with its `url`, its `token` and the run folder `out`. Call `wait()` on it to
        serve until every episode has ended, or `close()` to stop.
    """
    read = partial(read_agent_design, agent)
    study = Study.of_one(read(keywords)) if vary is None else read_sweep(vary, keywords, read)
    return serve_study(study, port)


def serve_study(study: Study, port: int) -> AgentServer:
    """Serve a study whose designs are from `read_agent_design`."""
    port, paths = typed.whole("port", port, 0, 65_535), {design.folder.path for design in study.designs}
    token = os.environ.get(client.TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < LEAST_TOKEN_CHARACTERS:
        raise UsageError(f"{client.TOKEN_VARIABLE} needs {LEAST_TOKEN_CHARACTERS} characters or more.")
    for design in study.designs:
        check_setup(design)
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: {error.strerror}.") from None
        # Agents share no cap, so a sweep is not kept locked, and other servers may hold its other cells.
        if study.folder.path not in paths:
            with study.folder.exclusive(as_sweep=True):
                if not study.folder.is_sweep():
                    study.folder.mark_as_sweep(study.given["max_usd"])
        for path in paths:
            stack.enter_context(RunFolder(path).exclusive())
        planned = [each for case in record_episodes(study) for each in case]
        stack.enter_context(keeping_digests(*study.acting_objects))
        episodes = AgentEpisodes(planned)
        stack.callback(refresh_table, study.folder)
        _run_policy_alone(planned)
        stack.enter_context(_listening(_with_token(_application(episodes), token), listener))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = AgentServer(url, token, study.folder.path, episodes.finished, stack.pop_all())
    print(server.commands())
    return server


def read_agent_design(agent: str | None, keywords: Mapping[str, Any]) -> Design:
    """Validate the keywords of a study that an agent plays."""
    if typed.is_blank(agent):
        raise UsageError("Name the agent and its model for the tables, such as agent='codex, gpt-6-astra'.")
    read_config(keywords)
    if stray := [name for name in NOT_FOR_AGENTS if not typed.is_blank(keywords.get(name))]:
        raise UsageError(
            f"An agent makes its own requests, one episode at a time, so {stray[0]} has no effect. Leave it "
            "out."
        )
    design = read_design({**keywords, "operator": "idle"})
    if not design.template.view.has("history"):
        raise UsageError("An agent keeps its own conversation, so its history cannot be withheld.")
    if design.conditions == ("policy",):
        raise UsageError("The policy alone has no operator: serve 'direct' or 'hybrid'.")
    return replace(design, operator=AGENT + typed.text("agent", agent))


def _run_policy_alone(episodes: list[Planned]) -> None:
    """Run the episodes of the condition "policy", which need no agent."""
    for planned in (each for each in episodes if each.setup.condition == "policy"):
        with open_stop_flag(folder := planned.design.folder) as stop_flag:
            context = make_context(planned.design, Ledger(folder.path, 0), stop_flag)
            context.run(planned.setup, planned.journal.path)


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
