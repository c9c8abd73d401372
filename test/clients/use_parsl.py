"""One block, which parsl starts under srun and ends with scancel. Its name holds the time."""
import json

import parsl
import work
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider

provider = SlurmProvider(
    mem_per_node=1,
    cores_per_node=1,
    exclusive=False,
    launcher=SrunLauncher(),
    cmd_timeout=300,
)
executor = HighThroughputExecutor(
    address="127.0.0.1", max_workers_per_node=1, poll_period=100, provider=provider
)

with parsl.load(parsl.Config(executors=[executor], strategy_period=0.5, usage_tracking=0)):
    totals = [parsl.python_app(work.total)(n) for n in (10, 100)]
    result = {
        "totals": [total.result() for total in totals],
        "error": repr(parsl.python_app(work.fail)().exception()),
    }
    jobs = list(provider.resources)
    # parsl would ask only once a minute. Slurm's accounts may lag behind the job.
    work.until(lambda: provider.status(jobs)[0].state.name != "PENDING")
    result["states"] = [status.state.name for status in provider.status(jobs)]
print(json.dumps({"result": result, "jobs": jobs}))
