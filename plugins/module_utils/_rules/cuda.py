"""A CUDA version, judged against the GPUs and the driver."""

from typing import List, Optional, Sequence

from .._catalog.architectures import ARCHITECTURES
from .._catalog.cuda import NATIVE_FROM
from .._model.finding import Finding, info, refusal, warning
from .._model.host import Gpu
from .._model.version import cuda_release, numbers
from .compatibility import by_model, describe, nearest_driver
from .cuda_support import cuda_support, native_driver, oldest_driver

_RUNS = ("native", "minor")


def _judge_gpus(gpus: Sequence[Gpu], cuda: str) -> List[Finding]:
    found = []
    release = numbers(cuda_release(cuda))
    for alike in by_model(gpus):
        row = ARCHITECTURES.get(alike[0].architecture or "")
        if row and row.last_cuda and release > numbers(row.last_cuda):
            summary = (
                f"CUDA {cuda} does not support the {describe(alike)}: {row.name.title()} ends with {row.last_cuda}."
            )
            report = warning if "last_cuda" in row.unverified else refusal
            found.append(
                report(
                    "cuda-unsupported-gpu", summary, f'The nearest that works: cuda_toolkit_version: "{row.last_cuda}".'
                )
            )
        elif row and row.first_cuda and release < numbers(row.first_cuda):
            summary = f"CUDA {cuda} is older than the {describe(alike)}: only programs that carry PTX will run."
            found.append(
                warning("cuda-unsupported-gpu", summary, f'Set cuda_toolkit_version: "{row.first_cuda}" or later.')
            )
    return found


def _too_old(gpus: Sequence[Gpu], cuda: str, driver: str, support: str) -> Finding:
    runnable = [cuda_release(row) for row in NATIVE_FROM if cuda_support(driver, row) in _RUNS]
    newer = nearest_driver(gpus, driver, "open", oldest_driver(cuda))
    ways = [f'nvidia_driver_version: "{newer[0]}"'] if newer else []
    ways += [f'cuda_toolkit_version: "{max(runnable, key=numbers)}"'] if runnable else []
    ways += ["cuda_toolkit_compat: true (data-centre GPUs only)"] if support == "forward" else []
    summary = f"CUDA {cuda} needs driver {oldest_driver(cuda)} or later, and the driver is {driver}."
    return refusal("driver-too-old-for-cuda", summary, f"The nearest that works: {', or '.join(ways)}.")


def judge_cuda(gpus: Sequence[Gpu], cuda: str, driver: Optional[str], compat: bool) -> List[Finding]:
    found = _judge_gpus(gpus, cuda)
    support = cuda_support(driver, cuda) if driver else "native"
    if not native_driver(cuda):
        summary = f"CUDA {cuda} is not in this collection's tables, so the driver was not checked against it."
        found.append(
            warning("unknown-cuda", summary, "Check it against NVIDIA's release notes, or update this collection.")
        )
    elif support == "minor":
        summary = f"Driver {driver} runs CUDA {cuda} without its newest PTX and features."
        found.append(
            info("cuda-minor-compatibility", summary, f"For all of them, use driver {native_driver(cuda)} or later.")
        )
    elif support != "native" and compat and support != "incompatible":
        summary = f"Driver {driver} runs CUDA {cuda} only through forward compatibility, on data-centre GPUs"
        summary += "." if support == "forward" else ", and whether NVIDIA supports this pair is not known."
        remedy = f"Jobs must put /usr/local/cuda-{cuda_release(cuda)}/compat on LD_LIBRARY_PATH."
        found.append(warning("cuda-forward-compatibility", summary, remedy))
    elif support != "native" and driver:
        found.append(_too_old(gpus, cuda, driver, support))
    return found
