"""The worker's own program: jobs come in on stdin, and their results go out on stdout."""

import gc
import os
import pickle
import sys
import traceback

from appliance.daemon.worker.process import LENGTH
from appliance.daemon.worker.scan_buffer import ScanBuffer
from appliance.reasons import Reason, Refusal
from appliance.scan.limits import ScanError
from appliance.system.orphans import die_with_parent


def main(buffer_fd: int) -> None:
    die_with_parent()
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's stray print must not pass for a result

    gc.disable()  # loading makes many objects and little garbage
    from appliance.recognition.recogniser import Recogniser  # slow, so only after the above

    recogniser = Recogniser()
    buffer = ScanBuffer(buffer_fd)
    jobs = os.fdopen(sys.stdin.fileno(), "rb")
    while jobs.peek(1):
        job, places = pickle.load(jobs)
        try:
            result = job.run(recogniser, buffer.get(places))
        except Refusal as refusal:
            result = refusal
        except ScanError as error:
            result = Refusal(Reason.BAD_SCAN, str(error))
        except Exception as error:
            traceback.print_exc()
            result = Refusal(Reason.WORKER_FAULT, f"{type(error).__name__}: {error}")
        pickled = pickle.dumps(result)
        results.write(LENGTH.pack(len(pickled)) + pickled)
        results.flush()
        if not gc.isenabled():  # after the first job, which loads the compiled code
            gc.freeze()
            gc.enable()


if __name__ == "__main__":
    main(int(sys.argv[1]))
