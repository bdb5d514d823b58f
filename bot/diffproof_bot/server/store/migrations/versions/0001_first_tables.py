"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def upgrade() -> None:
    op.create_table(
        "jobs",
        *_columns(sa.Text, "id", "key", "content", "state"),
        *_columns(sa.Text, "lane", "held_lane", "claim", "review_id", "outcome", nullable=True),
        *_columns(sa.BigInteger, "turn", "deaths", "delays"),
        *_columns(sa.Double, "created_at"),
        *_columns(sa.Double, "finished_at", nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("key", name="uq_jobs_key"),
        sa.UniqueConstraint("held_lane", name="uq_jobs_held_lane"),
    )
    op.create_table(
        "reviews",
        *_columns(sa.Text, "id", "project_key", "lane", "head", "project", "proposal", "state"),
        *_columns(sa.Text, "verdict", "review", nullable=True),
        *_columns(sa.Boolean, "is_latest"),
        *_columns(sa.BigInteger, "tokens"),
        *_columns(sa.Double, "cost", "created_at"),
        *_columns(sa.Double, "finished_at", nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_reviews"),
    )
    op.create_table(
        "events",
        *_columns(sa.Text, "review_id", "event"),
        *_columns(sa.BigInteger, "position"),
        sa.PrimaryKeyConstraint("review_id", "position", name="pk_events"),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name="fk_events_review_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "waivers",
        *_columns(sa.Text, "lane", "fingerprint", "waiver"),
        *_columns(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("lane", "fingerprint", name="pk_waivers"),
    )
    op.create_table(
        "workers",
        *_columns(sa.Text, "id"),
        *_columns(sa.BigInteger, "beats"),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    indexes = {"jobs": ("lane", "state"), "reviews": ("project_key", "lane", "head", "created_at")}
    for table, columns in indexes.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
