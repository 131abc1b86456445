import os
import select
import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, time
from appliance.system.parallel import in_parallel

def work(seconds):
    time.sleep(seconds)
    return os.getpid()

if __name__ == "__main__":
    try:
        for pid in in_parallel(work, [0, 1, 1]):
            print(pid, flush=True)
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_no_process_outlives_the_job_or_prints_a_traceback(tmp_path, send, number):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, program], start_new_session=True, **pipes) as job:
        worker = os.pidfd_open(int(job.stdout.readline()))
        send(job.pid, number)
        assert select.select([worker], [], [], 30)[0]
        os.close(worker)
        assert b"Traceback" not in job.stderr.read()
