"""`python -m jaxsleep` is the `jaxsleep` command."""

from jaxsleep.cli import app

if __name__ == "__main__":
    app(prog_name="jaxsleep")
