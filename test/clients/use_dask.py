"""One worker, which dask-jobqueue ends with scancel."""
import json
import os

# The workers inherit these. A busy machine must not pass for a dead peer.
os.environ["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "300s"
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"

import work
from dask_jobqueue import SLURMCluster
from distributed import Client

LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
WORKER_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

with SLURMCluster(
    n_workers=1,
    cores=1,
    memory="1GiB",
    log_directory="logs",
    death_timeout=300,
    scheduler_options=LOOPBACK,
    worker_extra_args=WORKER_LOOPBACK,
) as cluster, Client(cluster) as client:
    result = {
        "totals": client.gather(client.map(work.total, [10, 100])),
        "error": repr(client.submit(work.fail).exception()),
    }
    jobs = [job.job_id for job in cluster.workers.values()]
print(json.dumps({"result": result, "jobs": jobs}))
