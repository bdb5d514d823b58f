"""Python imports this as it starts, before any of the project's code and under any test runner.

It imports each module beside it whose name begins with `diffproof_start_`. A `.pth` file leads
here, so the test command may set its own PYTHONPATH, and the project may have a `sitecustomize`.
"""

import importlib
import os

for name in sorted(os.listdir(os.path.dirname(__file__))):
    if name.startswith("diffproof_start_") and name.endswith(".py"):
        importlib.import_module(name[:-3])
