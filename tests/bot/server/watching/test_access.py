"""Every route and every event holds the token against the review."""

import jwt
import pytest
from websockets.exceptions import ConnectionClosed

from tests.bot.rig.watching import SECRET, Client, Log, open_socket, plain_client, request, token
from tests.support import assert_refused

ORDER = {"verb": "terminate"}


def bad_tokens():
    good = token("*", scope="control")
    return {
        "missing": None,
        "expired": token("*", seconds=-1),
        "unsigned": token("*", secret=""),
        "of another bot": token("*", secret=SECRET[::-1]),
        "for ever": jwt.encode({"repos": ["*"]}, SECRET),
        "cut off": good[:-4],
        "with odd claims": token("*", scope="everything"),
    }


def routes_of(web, log):
    paths = web.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        if path.startswith("/api/v1/"):
            filled = path.format(review_id=log.id, event_id=f"{log.id}-1")
            yield filled.removeprefix("/api/v1/"), ORDER if "post" in methods else None


def close_code(web, log, key):
    with open_socket(web, f"/ws/execution/{log.id}", key) as socket:
        with pytest.raises(ConnectionClosed):
            socket.recv(30)
        return socket.close_code


def test_a_bad_token_gets_nothing(web, owner):
    log = Log(web.store, f"{owner}/shop")
    routes = list(routes_of(web, log))
    assert len(routes) == 7
    for name, key in bad_tokens().items():
        assert {request(web, path, key, body).status_code for path, body in routes} == {401}, name
        assert close_code(web, log, key) == 4401, name
        client = Client(web, key)
        assert client.wait_for("connect_error")["data"] == {"code": "UNAUTHORIZED"}, name
    assert web.get(f"/api/v1/reviews?token={token('*')}").status_code == 401
    assert not web.store.controls.of(log.id)


def test_a_token_reaches_only_its_repositories_or_its_review(web, owner):
    log, other = Log(web.store, f"{owner}/Shop_1"), Log(web.store, f"{owner}/Shop_1", 2)
    names = (f"{owner}/shop", f"{owner}/shop_12", f"{owner[:-1]}/*", f"{owner[:-1]}_/*")
    strangers = [token(name, scope="control") for name in (*names, f"gitlab:{owner}/*")]
    for key in (*strangers, token(rev=other.id, scope="control")):
        for path, body in routes_of(web, log):
            answer = request(web, path, key, body)
            assert log.id not in answer.text
            assert answer.status_code == (403 if log.id in path else 200)
        assert close_code(web, log, key) == 4403
        with plain_client(web, key) as client:
            client.emit("join-project", projectId=f"github:{owner}/shop_1")
            for name in ("subscribe-session", "terminate-session"):
                client.emit(name, sessionId=log.id)
            for name in ("retry-agent", "skip-agent"):
                client.emit(name, agentId=f"{log.id}:check")
            codes = [client.until("websocket-error")["code"] for _ in range(5)]
            assert (codes, len(client.heard)) == (["FORBIDDEN"] * 5, 5)

    for name in ("*", f"{owner}/*", f"github:{owner}/SHOP_1"):
        assert request(web, f"execution/{log.id}", token(name)).json()["may_control"] is False
    for key in (token("*"), token(rev=log.id, scope="control")):
        assert request(web, f"execution/{log.id}/control", key, ORDER).status_code == 403
    assert not web.store.controls.of(log.id)
    listed = request(web, "reviews", token(rev=log.id)).json()["reviews"]
    assert [one["id"] for one in listed] == [log.id]


def test_a_connection_ends_with_its_token(web, owner):
    log, key = Log(web.store, f"{owner}/shop"), token("*", seconds=3)
    with open_socket(web, f"/ws/execution/{log.id}?after=1", key) as socket:
        with plain_client(web, key) as client:
            assert "expired" in client.until("websocket-error")["message"]
            assert client.socket.recv(30) == "1"
        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(30)


def test_the_command_issues_tokens(web, owner, folder, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DATA_DIR", str(folder.root))
    assert_refused(folder.run("token", "*"), "DIFFPROOF_JWT_SECRET")
    monkeypatch.setenv("DIFFPROOF_JWT_SECRET", SECRET)
    key = folder.run("token", f"{owner}/Shop", "a/b/*", "--control", "--name=Zoë").out.strip()
    rights = request(web, "access", key).json()
    assert (rights["name"], rights["scope"]) == ("Zoë", "control")
    assert rights["repositories"] == [f"{owner}/shop", "a/b/*"]
    assert request(web, "access", folder.run("token", "*").out.strip()).json()["scope"] == "read"
    assert_refused(folder.run("token", "shop"), "OWNER/NAME")
    assert_refused(folder.run("token", "*", "--expires=never"), "30m, 12h or 90d")
    assert_refused(folder.run("token", "*", "--name=a\nb"), "printable")
    monkeypatch.setenv("DIFFPROOF_GITHUB_APP_ID", "1")
    monkeypatch.setenv("DIFFPROOF_GITLAB_TOKEN", "unused")
    assert_refused(folder.run("token", "acme/shop"), "github:acme/shop or gitlab:acme/shop")
