"""The HTTP API and the WebSocket, on logs that another process writes."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.bot.rig.watching import Log, events_of, open_socket, request, token, web_process
from tests.support import PROJECT_ROOT

KEY = token("*", scope="control")


@pytest.mark.usually_on("postgresql")
def test_a_log_is_followed_paged_and_replayed_also_after_a_restart(database_url, tmp_path):
    with web_process(tmp_path / "web", database_url) as web:
        log, earlier = Log(web.store, "acme/shop"), []
        path = f"execution/{log.id}"
        with open_socket(web, f"/ws/{path}", KEY) as socket, log.tracer.stage("check"):
            log.tracer.update(count=1, odd="\0 \ud83d </script>")
            earlier = [json.loads(socket.recv(30)) for _ in range(3)]
            web.processes[0].kill()
            with log.tracer.tool("probe"):
                log.tracer.update(count=2, odd="\0 \ud83d </script>")
            log.tracer.error(ValueError("no"))
        web.serve("--no-worker")
        header = {"additional_headers": {"Authorization": f"Bearer {KEY}"}}
        with open_socket(web, f"/ws/{path}?after={earlier[-1]['id']}", **header) as socket:
            log.end()
            events = earlier + events_of(socket)

        assert [one["id"] for one in events] == [f"{log.id}-{n}" for n in range(1, 10)]
        assert request(web, f"{path}/timeline", KEY).json() == {"events": events}
        page = request(web, f"{path}/timeline?after=2&limit=3", KEY).json()
        assert page["events"] == events[2:5]
        stats = request(web, f"{path}/stats", KEY).json()
        assert (stats["total_events"], stats["error_count"]) == (9, 1)
        assert stats["node_execution_times"] == {"check": events[7]["duration_ms"]}
        assert stats["tool_execution_times"] == {"probe": events[5]["duration_ms"]}
        states = [request(web, f"{path}/state/{one['id']}", KEY).json() for one in events]
        assert [one["state"].get("count") for one in states] == [None, None, 1, 1, *[2] * 5]
        assert states[4]["changes"] == {"count": {"old_value": 1, "new_value": 2}}
        assert states[5]["changes"] == {}
        statuses = [one["stages"]["check"]["status"] for one in states]
        assert statuses == ["pending", *["in_progress"] * 6, "completed", "completed"]

        others = [Log(web.store, name).id for name in ("acme/web", "acme/shop", "else/shop")]
        key, listed, query = token("acme/*"), [], ""
        while query is not None:
            page = request(web, f"reviews?limit=2{query}", key).json()
            listed.append([one["id"] for one in page["reviews"]])
            query = page["next"] and f"&before={page['next']}"
        assert listed == [[others[1], others[0]], [log.id]]
        [only] = request(web, "reviews?repository=Acme/Web", key).json()["reviews"]
        assert (only["url"], only["status"]) == (
            "https://github.com/acme/web/pull/1",
            "in_progress",
        )
        assert request(web, "reviews?repository=else/shop", key).json()["reviews"] == []


def test_bad_requests_say_what_is_wrong(web, owner):
    log = Log(web.store, f"{owner}/shop")
    path = f"execution/{log.id}"
    for status, asked in (
        (404, "execution/nothing"),
        (404, "execution/%00/stats"),
        (404, f"{path}/state/2"),
        (404, f"{path}/state/{'9' * 5000}"),
        (404, "reviews?before=nothing"),
        (400, f"{path}/timeline?after=-1"),
        (400, f"{path}/timeline?limit=0"),
        (400, "reviews?repository=%25"),
    ):
        answer = request(web, asked, KEY)
        assert (answer.status_code, set(answer.json())) == (status, {"code", "detail"}), asked

    def order(verb, stage=None):
        answer = request(web, f"{path}/control", KEY, {"verb": verb, "stage": stage})
        return answer.status_code, answer.json().get("detail")

    with log.tracer.stage("check"):
        pass
    assert order("skip") == (400, "Name the stage to skip.")
    assert order("skip", "check") == (409, "The check stage is over.")
    assert order("retry", "fix") == (409, "The fix stage has not begun.")
    assert (order("skip", "report")[0], order("pause")[0]) == (409, 400)
    assert order("skip", "x" * 100_000)[0] == 413
    assert [order(verb, "fix")[0] for verb in ("skip", "retry")] == [202, 202]
    assert [order("retry", "check")[0] for _ in range(49)] == [202] * 48 + [429]
    assert order("terminate")[0] == 202
    log.end()
    assert order("terminate") == order("skip", "fix") == (409, "The review has ended.")


def test_a_flood_closes_the_socket(web, owner):
    log = Log(web.store, f"{owner}/shop")
    for messages, code in ((["hello"] * 301, "1008"), (["x" * 100_000], "1009")):
        with open_socket(web, f"/ws/execution/{log.id}?after=1", KEY) as socket:
            for message in messages:
                socket.send(message)
            with pytest.raises(ConnectionClosed, match=code):
                socket.recv(30)


def test_answers_forbid_referrers_caches_and_frames(web):
    for path in ("/", "/api/v1/reviews", "/openapi.json"):
        headers = web.get(path).headers
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_the_typescript_types_are_those_of_the_models(folder):
    made = folder.at(PROJECT_ROOT).shell("make", "--silent", "types")
    assert made.out == (PROJECT_ROOT / "docs/api.d.ts").read_text(), "Run `make docs`."
