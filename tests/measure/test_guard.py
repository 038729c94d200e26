"""The process that cleans up after a tuner."""

import subprocess

from sandbox import wait_until

from smartcc.measure.guard import Guard


def test_the_scratch_folder_goes_though_a_job_that_was_never_noted_still_writes_in_it(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    for number in range(3000):
        (scratch / f"old{number}").touch()
    guard = Guard(str(scratch))
    script = 'i=0; while true > "$0/new$i"; do i=$((i + 1)); sleep 0.002; done'
    with subprocess.Popen(["sh", "-c", script, scratch], stderr=subprocess.DEVNULL) as job:
        wait_until((scratch / "new0").exists)
        guard.close()
        job.kill()
    assert not scratch.exists()
