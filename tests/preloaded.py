"""What `forked_daemon` loads once: the daemon, and the compiled geometry."""

import gc

import appliance.cli.serve
import appliance.daemon.worker.worker_main  # noqa: F401
from appliance.recognition.recogniser import Recogniser

Recogniser().warm_up()
Recogniser.warm_up = lambda _: None  # every process that is forked from this one is warm already
gc.freeze()
