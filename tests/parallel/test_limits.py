import os
import subprocess
import sys

import pytest

from saddleway import SaddlewayError
from saddleway.parallel import check_memory, memory

linux = pytest.mark.skipif(sys.platform != "linux", reason="These limits are Linux's.")


@pytest.mark.parametrize(
    ("membership", "root", "kind", "limits"),
    [
        ("0::/", "/", "cgroup2", {"memory.max": "100000000"}),
        ("0::/job/step/task", "/", "cgroup2", {"job/memory.max": "100000000", "job/step/task/memory.max": "max"}),
        (
            "5:cpu:/other\n4:memory:/job/step",
            "/",
            "cgroup",
            {"job/memory.limit_in_bytes": "100000000", "job/step/memory.limit_in_bytes": "9223372036854771712"},
        ),
        ("4:memory:/docker/abc", "/docker/abc", "cgroup", {"memory.limit_in_bytes": "100000000"}),
    ],
)
def test_the_guard_honours_control_groups(membership, root, kind, limits, tmp_path, monkeypatch):
    for name, limit in limits.items():
        (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "groups" / name).write_text(limit + "\n")
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / "mountinfo").write_text(f"36 32 0:33 {root} {tmp_path / 'groups'} rw shared:4 - {kind} cgroup rw\n")
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    check_memory(4e7, "This", "Use less.")
    with pytest.raises(SaddlewayError, match=r"0\.06 GB, over half of the 0\.10 GB of memory that this job"):
        check_memory(6e7, "This", "Use less.")


@linux
def test_the_guard_honours_ulimit():
    import resource

    import psutil

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 500_000_000, before[1]))
    try:
        with pytest.raises(SaddlewayError, match="ulimit -v"):
            check_memory(4e8, "This", "Use less.")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def test_processors_of_two_types_share_no_cache_file(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from saddleway.parallel import kernel\n@kernel\ndef twice(x):\n    return 2 * x\nassert twice(2) == 4\n"
    )
    names = []
    for k, processor in enumerate([{}, {"NUMBA_CPU_NAME": "generic"}]):
        settings = {"NUMBA_CACHE_DIR": str(tmp_path / str(k)), "NUMBA_DISABLE_JIT": "0"}
        subprocess.run([sys.executable, script], env=os.environ | processor | settings, check=True)
        names.append({path.name for path in (tmp_path / str(k)).rglob("*.nb?")})
    assert all(names)
    assert not names[0] & names[1]
