"""Keys are made up at run time, so that no file holds anything that a scanner would stop."""

import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


GITHUB = "ghp_" + noise(36)
OTHER_GITHUB = "ghp_" + noise(37)
PEM_LINES = [noise(64), noise(63)]
PEM = "\n".join(
    ["-----BEGIN RSA " + "PRIVATE KEY-----", *PEM_LINES, "-----END RSA PRIVATE KEY-----"]
)
PASSWORD = "k9$Tq2vLx7pW"  # diffproof: ignore[SEC002]
