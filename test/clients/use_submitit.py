"""An array, a job that fails and one that is cancelled, all under submitit's default name."""
import json
import os
import sys

import submitit
import work

executor = submitit.AutoExecutor(folder="logs")
executor.update_parameters(mem_gb=1, timeout_min=20)
result = {"cluster": executor.cluster}
others = []

if sys.argv[1] == "first":
    failing = executor.submit(work.fail)
    cancelled = executor.submit(work.linger, "began")
    others = [failing, cancelled]
array = executor.map_array(work.total, [10, 100])

if others:
    work.until(lambda: os.path.exists("began") or cancelled.done())
    cancelled.cancel()
    result["error"] = "ValueError: no such sample" in str(failing.exception())
    result["log"] = "ValueError: no such sample" in failing.stderr()
result["totals"] = [job.result() for job in array]

jobs = array + others
ENDS = ("COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "TIMEOUT")
work.until(lambda: all(job.watcher.get_state(job.job_id, "standard").startswith(ENDS) for job in jobs))
result["states"] = [job.state.split()[0] for job in jobs]
print(json.dumps({"result": result, "jobs": [job.job_id for job in jobs]}))
