"""The program's start."""

import signal
import sys

from coresweep.support.errors import InputError


def main() -> None:
    # Importing takes most of a second, and a Ctrl-C in it would print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        from coresweep.cli import app
    except InputError as error:  # in components.toml, which is read on import
        print(f"coresweep: {error}", file=sys.stderr)
        sys.exit(2)
    app.main()


if __name__ == "__main__":
    main()
