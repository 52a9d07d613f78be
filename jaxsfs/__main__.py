"""``python -m jaxsfs``."""

import sys

from jaxsfs.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
