"""`diffproof install-monaco`."""

from diffproof.process import Runner
from diffproof_bot.server import monaco
from diffproof_bot.server.settings import read_server_settings


def install_monaco(runner: Runner) -> int:
    print(f"Monaco {monaco.VERSION} is in {monaco.install(read_server_settings(), runner)}.")
    return 0
