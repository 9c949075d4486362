"""A key goes to the server that it was named for, and nowhere else."""

import json
from urllib.parse import quote

import pytest

import lib
from lib.astra.endpoint import Server
from lib.loopback.exchange import Reply
from tests.paid import KEY

AMBIENT = {
    "OPENAI_API_KEY": "sk-ambient-key",
    "OPENAI_ADMIN_KEY": "sk-ambient-admin",
    "OPENAI_ORG_ID": "org-ambient",
    "OPENAI_PROJECT_ID": "proj-ambient",
    "OPENAI_CUSTOM_HEADERS": "X-Secret: ambient\nAuthorization: Bearer ambient-token",
}


@pytest.fixture
def elsewhere(lab):
    """A server that nothing should reach: its address, and what did."""
    reached = []
    return lab.mock(lambda *request: reached.append(request) or Reply(400)), reached


@pytest.mark.parametrize(
    ("variable", "sent"), [(None, "none"), ("LAB_KEY", KEY), ("OPENAI_API_KEY", "sk-ambient-key")]
)
def test_openais_settings_reach_another_server_only_by_name(lab, elsewhere, monkeypatch, variable, sent):
    url, reached = elsewhere
    for name, value in (AMBIENT | {"OPENAI_BASE_URL": url, "http_proxy": url, "no_proxy": ""}).items():
        monkeypatch.setenv(name, value)
    seen = []
    lab.serve(lambda request: seen.append(dict(request.headers)) or lab.reference(request), api_key=None)
    assert lab.row(api_key_env=variable).success
    assert {headers.pop("authorization") for headers in seen} == {f"Bearer {sent}"}
    assert "ambient" not in json.dumps(seen)
    assert not reached


def test_a_redirect_is_not_followed(lab, elsewhere):
    url, reached = elsewhere
    lab.mock(lambda *_: Reply(307, headers={"location": f"{url}/responses"}))
    with pytest.raises(lib.RunError, match="HTTP 307"):
        lab.run()
    assert not reached


def test_the_sdks_own_variable_for_the_server_is_neither_followed_nor_ignored(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert Server().key() == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1/v1")
    with pytest.raises(lib.UsageError, match="only base_url chooses the server"):
        Server().key()
    assert Server(key_env="OPENAI_API_KEY").key() == KEY


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "spelling",
    [
        KEY,
        KEY.replace("/", "\\/"),
        KEY.replace("+", "\\u002B"),
        quote(KEY, safe=""),
        KEY.replace("/", "&#x2F;"),
    ],
)
def test_a_key_that_the_server_echoes_is_in_no_file_error_or_line(lab, capfd, caplog, status, spelling):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "ECHO"}]}
    body = json.dumps(
        {"id": "ECHO", "status": "completed", "output": [said], "error": {"message": "bad ECHO"}}
    )
    lab.mock(lambda *_: Reply(status, body.replace("ECHO", spelling).encode(), headers={"x-request-id": KEY}))
    try:
        shown = lab.run(progress=True).to_csv()
    except lib.RunError as error:
        shown = str(error)
    shown += "".join(capfd.readouterr()) + caplog.text + repr(lib.check(**lab.keywords))
    shown += "".join(
        path.read_text("latin-1") for path in lab.out.rglob("*") if path.is_file() and path.suffix != ".jpg"
    )
    assert "[key]" in shown
    assert "0123456789" not in shown


def test_a_wrong_key_stops_many_episodes_and_names_its_variable(lab):
    server = lab.serve(api_key="another")
    with pytest.raises(lib.RunError, match=r"401 invalid_api_key.*came from LAB_KEY"):
        lab.run(seeds="0-59", in_flight=5, max_usd=500)
    assert len(server.log) <= 5
    table = lib.load(lab.out)
    assert (len(table), table["success"].isna().all(), table["unanswered_usd"].sum()) == (60, True, 0)


@pytest.mark.parametrize(
    ("value", "cause"), [("", "No API key: set LAB_KEY"), ("sk-two words", "holds spaces"), ("sk-é", "holds")]
)
def test_a_missing_or_mangled_key_is_refused_before_anything_is_made(lab, monkeypatch, value, cause):
    server = lab.serve()
    monkeypatch.setenv("LAB_KEY", value)
    with pytest.raises(lib.UsageError, match=cause) as caught:
        lab.run()
    assert "sk-" not in str(caught.value)
    assert not server.log
    assert not lab.out.exists()


@pytest.mark.parametrize("typed", ["sk-proj-abc123", "abcdef0123456789abcdef", "AB12CD34EF56AB78CD90"])
def test_a_key_typed_in_place_of_its_variable_is_not_repeated(typed):
    with pytest.raises(lib.UsageError) as caught:
        Server("http://127.0.0.1/v1", typed).key()
    assert typed not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:8000",
        "http://localhost:port/v1",
        "http://[::1/v1",
        "http://local host/v1",
        "https://me:secret@example.invalid/v1",
        "https://example.invalid/v1?key=secret",
        "http://example.invalid/v1",
    ],
)
def test_an_address_that_cannot_work_or_would_expose_a_key_is_refused(url):
    with pytest.raises(lib.UsageError) as caught:
        Server(url, "LAB_KEY")
    assert "secret" not in str(caught.value)
