"""`python -m tagloom.cli.child PID ARGUMENTS`: a command that the app with that process id has started."""

import sys

from tagloom.app.background import COMMAND, serve_app
from tagloom.cli import main

if __name__ == "__main__":
    serve_app(int(sys.argv[1]), COMMAND)
    main(sys.argv[2:], "tagloom")
