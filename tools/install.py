"""Run this from the bundle, on the door's computer. `--help` lists the options."""

import subprocess
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # leave the stick as it is

    from installer.command import main
    from installer.system import Refused

    try:
        main()
    except (Refused, OSError, EOFError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
