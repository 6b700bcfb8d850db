"""Work on a Ray cluster, whose machines see the photos, the cache and the run at the same paths."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from data_tools.images.views import View
from data_tools.support.cli import require_extra
from data_tools.support.console import progress
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import cache_root
from data_tools.support.host import environment
from fridgesnap_ml.core.features.extract import PhotoFile, Source, cached_features, extracting_with
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runtime.hardware import gpu_count

_RETRIES = 3  # after a worker or its machine dies
_MIN_SHARD = 100  # fewer photos do not pay for loading the backbone again
# The first is what our own `cores()` reads.
_THREAD_LIMITS = (
    "LOKY_MAX_CPU_COUNT",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)


def _in_shared(folder: Path, task: Callable, *arguments: Any) -> Any:
    if not (folder / "run.json").exists():
        raise InputError(f"a Ray worker cannot see {folder}; the machines must share that folder")
    return task(*arguments)


def _extract(spec: FeatureSpec, photos: list[PhotoFile], view: View) -> InputError | None:
    try:
        cached_features(spec, photos, view)
    except InputError as error:
        return error
    return None


class Cluster:
    def __init__(self, ray: Any, run: Run) -> None:
        self._ray, self._folder = ray, run.folder.absolute()
        resources = ray.cluster_resources()
        # On CPUs the limit is memory bandwidth, so more tasks on one machine would be no faster.
        cpus = max(1, min(4, int(resources.get("CPU", 1)) // 2 // len(ray.nodes())))
        # Ray also counts GPUs that TensorFlow cannot use, such as a Mac's.
        self.has_gpus = bool(
            resources.get("GPU") and ray.get(ray.remote(num_gpus=1)(gpu_count).remote())
        )
        if self.has_gpus:
            share: dict[str, Any] = {"num_gpus": 1}
            self._slots = int(resources["GPU"])
        else:
            # Ray only counts a task's cores, so each library has to be told to keep to them.
            limits = dict.fromkeys(_THREAD_LIMITS, str(cpus))
            share = {"num_cpus": cpus, "runtime_env": {"env_vars": limits}}
            self._slots = max(1, int(resources.get("CPU", 1)) // cpus)
        self._remote = ray.remote(max_retries=_RETRIES, **share)(_in_shared)

    def map(self, task: Callable, arguments: Sequence[tuple], title: str) -> Iterator:
        """Each call's result, in order, so that the outcome does not depend on the timing."""
        pending = [self._remote.remote(self._folder, task, *each) for each in arguments]
        return map(self._ray.get, progress(pending, title, unit="task"))

    def extract(self, spec: FeatureSpec, photos: Sequence[Source], view: View) -> None:
        files = [PhotoFile(photo.path.absolute(), photo.digest) for photo in photos]
        count = min(self._slots, -(-len(files) // _MIN_SHARD))
        shards = [(spec, files[at::count], view) for at in range(count)]
        for error in list(self.map(_extract, shards, f"Features, {spec.title}")):
            if error:
                raise error


@contextmanager
def extracting_on(address: str | None, run: Run) -> Iterator[Cluster | None]:
    """Have a cluster compute the features that the cache lacks. "local" starts one here."""
    if address is None:
        yield None
        return
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == "local":
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: loopback only
        options["include_dashboard"] = False
    options["runtime_env"] = {"env_vars": {"FRIDGESNAP_CACHE": str(cache_root())}}
    with environment(**variables):
        ray = require_extra("ray", "ray")
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"no Ray cluster answers at {address} ({one_line(error)})") from error
    try:
        with extracting_with(cluster := Cluster(ray, run)):
            yield cluster
    except ray.exceptions.RayError as error:
        cause = one_line(getattr(error, "cause", error))
        raise InputError(f"the Ray cluster failed; finished work is kept ({cause})") from error
    finally:
        ray.shutdown()
