"""A real Neovim, set up as the docs say."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from tests.support import PROJECT_ROOT, RIG, missing

SCRIPT = """
local function seen()
  return vim.tbl_map(function(one)
    return { vim.fs.basename(vim.api.nvim_buf_get_name(one.bufnr)), one.lnum, one.col, one.code }
  end, vim.diagnostic.get())
end
local function wait_for(count)
  assert(vim.wait(120000, function() return #seen() == count end), vim.inspect(seen()))
  io.stdout:write(vim.json.encode(seen()) .. "\\n")
end

vim.cmd.edit("cart.py")
assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end))
vim.cmd("normal f)i, currency")
wait_for(1)
assert(vim.bo.modified)
vim.cmd("normal f)i=None")
wait_for(0)
vim.cmd("quitall!")
"""


def test_a_callers_error_appears_and_clears_with_nothing_saved(repo, tmp_path):
    program = shutil.which("nvim", path=f"{RIG}/conda/bin:{os.environ['PATH']}")
    if not program:
        missing("Neovim is not installed")
    files = {"cart.py": "def total(prices): ...\n", "api.py": "from cart import total\ntotal([])\n"}
    repo.commit(files)
    [setup] = re.findall(r"(?s)```lua\n(.*?)```", (PROJECT_ROOT / "docs/editors.md").read_text())
    (tmp_path / "init.lua").write_text(setup)
    (tmp_path / "script.lua").write_text(SCRIPT)
    own = {
        f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")
    }
    own["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    arguments = ["--headless", "-n", "-u", tmp_path / "init.lua", "-l", tmp_path / "script.lua"]
    done = repo.shell(program, *arguments, env=own)
    assert done.code == 0, done.err
    broken, mended = map(json.loads, done.out.splitlines())
    assert (broken, list(mended)) == ([["api.py", 1, 0, "missing-argument"]], [])
    assert repo.git("status", "--porcelain") == ""
