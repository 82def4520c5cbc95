"""The error of poses on the Intel lab's relations, scored as the data's own notes say."""

from pathlib import Path

import numpy as np

from plumepilot_core.maths.geometry import Pose


def relation_errors(folder: Path, poses_csv: Path) -> tuple[np.ndarray, np.ndarray]:
    """Metres and degrees. A time between two scans gets the earlier one's pose, moved by the odometry since."""
    from plumepilot_host.recordings.scans import read_scans

    scans, rows = read_scans(folder / "intel_910.clf.gz"), np.loadtxt(folder / "intel_odometry.txt.gz")
    poses = [Pose(complex(x, y), heading) for _, x, y, heading in np.loadtxt(poses_csv, delimiter=",", skiprows=1)]

    def pose_at(time: float) -> Pose:
        _, x, y, heading, scan = rows[np.abs(rows[:, 0] - time).argmin()]
        scan = max(int(scan), 0)
        return poses[scan].then(scans[scan].odometry.to(Pose(complex(x, y), heading)))

    offs = [
        Pose(complex(x, y), yaw).to(pose_at(first).to(pose_at(second)))
        for first, second, x, y, *_, yaw in np.loadtxt(folder / "intel.relations")
    ]
    return np.abs([off.place for off in offs]), np.degrees(np.abs([off.heading for off in offs]))
