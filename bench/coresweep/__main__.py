"""The program's start."""

import signal


def main() -> None:
    # Importing takes most of a second, and a Ctrl-C in it would print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from coresweep.cli import app

    app.main()


if __name__ == "__main__":
    main()
