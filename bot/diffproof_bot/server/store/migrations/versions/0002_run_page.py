"""What the run page needs: whose a review is, how it ended, and the orders to it."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "controls",
        sa.Column("review_id", sa.Text, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("control", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("review_id", "position", name="pk_controls"),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name="fk_controls_review_id", ondelete="CASCADE"
        ),
    )
    op.add_column("events", sa.Column("kind", sa.Text, nullable=False, server_default=""))
    op.add_column("reviews", sa.Column("repository", sa.Text, nullable=False, server_default=""))
    op.add_column("reviews", sa.Column("ending", sa.Text))
    op.add_column("reviews", sa.Column("objection", sa.Text))
    op.add_column("reviews", sa.Column("ended_at", sa.Double))
    op.create_index("ix_reviews_repository", "reviews", ["repository"])
    connection = op.get_bind()
    columns = "id, project, state, verdict, coalesce(finished_at, created_at)"
    for row in connection.execute(sa.text(f"SELECT {columns} FROM reviews")).all():
        _fill_in(connection, *row)


def _fill_in(
    connection: sa.Connection, review: str, project: str, state: str, verdict: str | None, at: float
) -> None:
    def run(statement: str, *rows: Mapping[str, object]) -> None:
        if rows:
            connection.execute(sa.text(statement), [{"id": review, **row} for row in rows])

    query = sa.text("SELECT event FROM events WHERE review_id = :id ORDER BY position")
    kinds = [json.loads(one)["type"] for one in connection.scalars(query, {"id": review})]
    statement = "UPDATE events SET kind = :kind WHERE review_id = :id AND position = :n"
    run(statement, *({"kind": kind, "n": n} for n, kind in enumerate(kinds)))
    name = "{forge}:{name}".format_map(json.loads(project)).lower()
    run("UPDATE reviews SET repository = :name WHERE id = :id", {"name": name})
    has_end = "execution_end" in kinds
    if state == "running" and not has_end:
        return
    ending = "cancelled" if state == "cancelled" else "completed" if has_end else "failed"
    statement = "UPDATE reviews SET ending = :ending, ended_at = :at WHERE id = :id"
    run(statement, {"ending": ending, "at": at})
    if not has_end:
        event = {
            "id": f"{review}-{len(kinds) + 1}",
            "type": "execution_end",
            "timestamp": datetime.fromtimestamp(at, UTC).isoformat(),
            "data": {"verdict": verdict or "incomplete", "status": ending, "reason": ""},
        }
        statement = "INSERT INTO events (review_id, position, kind, event) "
        statement += "VALUES (:id, :n, 'execution_end', :event)"
        run(statement, {"n": len(kinds), "event": json.dumps(event)})
