import sys

from diffproof.cli.main import main

sys.exit(main())
