"""A model with tools. Its libraries take seconds to import, so `loop` is imported on demand."""

import os

# These must be set before the import. They keep the libraries from reading a .env file, and from
# talking to anyone but the model.
os.environ.update(
    LITELLM_MODE="PRODUCTION",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGGRAPH_STRICT_MSGPACK="true",
)
