"""Driver branches."""

from typing import NamedTuple, Optional


class Branch(NamedTuple):
    kind: str  # lts, production or short-lived
    end_of_life: Optional[str]  # the last supported month
    native_cuda: str


BRANCHES = {
    418: Branch("lts", "2022-03", "10.1"),
    450: Branch("lts", "2023-07", "11.0"),
    470: Branch("lts", "2024-07", "11.4"),
    510: Branch("production", "2023-01", "11.6"),
    515: Branch("production", "2023-05", "11.7"),
    525: Branch("production", "2023-12", "12.0"),
    535: Branch("lts", "2026-06", "12.2"),
    545: Branch("short-lived", None, "12.3"),
    550: Branch("production", "2025-06", "12.4"),
    555: Branch("short-lived", None, "12.5"),
    560: Branch("short-lived", None, "12.6"),
    565: Branch("short-lived", None, "12.7"),
    570: Branch("production", "2026-02", "12.8"),
    575: Branch("short-lived", None, "12.9"),
    580: Branch("lts", "2028-06", "13.0"),
    590: Branch("short-lived", None, "13.1"),
    595: Branch("production", "2027-03", "13.2"),
    610: Branch("short-lived", None, "13.3"),
    615: Branch("short-lived", None, "13.4"),
    620: Branch("lts", "2029-09", "13.5"),
}
FIRST_OPEN_BRANCH = 515
OPEN_BY_DEFAULT_FROM = 560
LAST_PROPRIETARY_BRANCH = 610
FIRST_BRANCH_WITH_CAPS = 450  # from here on, NVIDIA's tools create /dev/nvidia-caps
